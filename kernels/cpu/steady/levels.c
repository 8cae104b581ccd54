/* A room is a network of conductances: 1 between neighbours, and a leak of 1 into each wall beside
 * a cell. A coarser level joins each 2 × 2 block into one cell, and is again such a network:
 *
 *     a - b - e - f
 *     |   |   |   |    =>    A - E      A-E conducts (b-e + d-g) / 2: as wide, and twice as long
 *     c - d - g - h
 *
 * No wall is ever lost, however thin, because its leak goes to the block that it touches. */
#include "kernels/cpu/steady/levels.h"

#include <stdlib.h>
#include <string.h>

#include "common/headroom.h"

enum { FINE_ARRAYS = 4, COARSE_ARRAYS = 5 };

static int32_t halved(int32_t length) {
    return (length + 1) / 2;
}

/* Long arrays start at different places in their pages: a load waits for a store whose address only
 * looks the same in its last 12 bits. */
static size_t array_length(int32_t rows, int32_t cols) {
    const size_t length = ((size_t)rows + 2) * ((size_t)cols + 2), page = 512;
    return length < page ? length : (length + page - 1) / page * page + page / 4;
}

bool levels_open(Levels *levels, const Rooms *rooms, Error *error) {
    size_t most_numbers = 1, most_spans = 1;
    for (const Room *room = rooms->room; room < rooms->room + rooms->count; room++) {
        size_t numbers = FINE_ARRAYS * array_length(room->rows, room->cols), spans = (size_t)room->span_count;
        for (int32_t rows = room->rows, cols = room->cols; rows > 1 || cols > 1;) {
            rows = halved(rows);
            cols = halved(cols);
            numbers += COARSE_ARRAYS * array_length(rows, cols);
            const size_t alternating = (size_t)rows * (size_t)halved(cols);
            spans += alternating < (size_t)room->span_count ? alternating : (size_t)room->span_count;
        }
        most_numbers = numbers > most_numbers ? numbers : most_numbers;
        most_spans = spans > most_spans ? spans : most_spans;
    }
    *levels = (Levels){0};
    if (!headroom_allows(most_numbers * sizeof(double) + most_spans * sizeof(Span)))
        return fail_memory(error);
    *levels =
        (Levels){.memory = calloc(most_numbers, sizeof(double)), .spans = calloc(most_spans, sizeof(Span))};
    return (levels->memory && levels->spans) || fail_memory(error);
}

void levels_close(Levels *levels) {
    free(levels->memory);
    free(levels->spans);
}

/* Takes an array from `memory`, and returns the place of its first cell inside the ring. */
static double *take_array(double **memory, int32_t rows, int32_t cols) {
    double *first = *memory + cols + 3;
    *memory += array_length(rows, cols);
    return first;
}

static const Span *row_end(const Level *level, const Span *span, int32_t row) {
    while (span < level->end && span->row == row)
        span++;
    return span;
}

/* Writes the spans of the blocks that hold any of the level's cells, and returns their end. */
static Span *join_spans(const Level *level, Span *joined) {
    for (const Span *upper = level->begin; level_visits(level, upper);) {
        const int32_t row = upper->row / 2;
        const Span *const upper_end = row_end(level, upper, 2 * row), *lower = upper_end;
        const Span *const lower_end = row_end(level, lower, 2 * row + 1), *const first = joined;
        while (upper < upper_end || lower < lower_end) {
            const bool from_upper = lower == lower_end || (upper < upper_end && upper->begin < lower->begin);
            const Span *next = from_upper ? upper++ : lower++;
            const Span half = {row, next->begin / 2, halved(next->end)};
            if (joined == first || joined[-1].end < half.begin)
                *joined++ = half;
            else if (joined[-1].end < half.end)
                joined[-1].end = half.end;
        }
        upper = lower_end;
    }
    return joined;
}

/* Until the levels are built, `heat` holds leaks, and the finest level's `response` marks its cells. */
static void gather_network(const Level *fine, const Level *coarse) {
    for (const Span *span = fine->begin; level_visits(fine, span); span++)
        for (ptrdiff_t col = span->begin; col < span->end; col++) {
            const ptrdiff_t at = level_row(fine, span) + col, block = span->row / 2 * coarse->pitch + col / 2;
            const double *mark = fine->response + at;
            coarse->heat[block] += fine->east ? fine->heat[at] : 4 - level_neighbours(mark, fine->pitch);
            if (col % 2)
                coarse->east[block] += 0.5 * (fine->east ? fine->east[at] : mark[1]);
            if (span->row % 2)
                coarse->south[block] += 0.5 * (fine->east ? fine->south[at] : mark[fine->pitch]);
        }
}

/* A block's centre is further from the wall than the centres of the cells that leak, which puts a
 * resistance of 1/4 in series with them. No path more than doubles in length, though. */
static double block_leak(double gathered) {
    return gathered < 4 ? gathered / (1 + 0.25 * gathered) : 0.5 * gathered;
}

static void finish_network(const Level *level) {
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t at = level_row(level, span) + span->begin; at < level_row(level, span) + span->end;
             at++) {
            const double across = level->east[at - 1] + level->east[at];
            const double down = level->south[at - level->pitch] + level->south[at];
            level->heat[at] = block_leak(level->heat[at]);
            level->inverse[at] = 1 / (level->heat[at] + across + down);
        }
}

void levels_enter(Levels *levels, const Room *room, const Task *task) {
    int32_t rows = room->rows, cols = room->cols;
    double *memory = levels->memory;
    Span *spans = levels->spans;
    Level *level = levels->level;
    *level = (Level){task, spans, spans + room->span_count, cols + 2};
    level->heat = take_array(&memory, rows, cols);
    level->response = take_array(&memory, rows, cols);
    levels->correction = take_array(&memory, rows, cols);
    levels->direction = take_array(&memory, rows, cols);
    for (const Span *span = room->spans; span < room->spans + room->span_count; span++)
        *spans++ = (Span){span->row - room->top, span->begin - room->left, span->end - room->left};
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t col = span->begin; col < span->end; col++)
            level->response[level_row(level, span) + col] = 1;

    for (levels->count = 1; rows > 1 || cols > 1; levels->count++) {
        const Level *fine = level++;
        rows = halved(rows);
        cols = halved(cols);
        spans = join_spans(fine, spans);
        *level = (Level){task, fine->end, spans, cols + 2};
        level->heat = take_array(&memory, rows, cols);
        level->response = take_array(&memory, rows, cols);
        level->east = take_array(&memory, rows, cols);
        level->south = take_array(&memory, rows, cols);
        level->inverse = take_array(&memory, rows, cols);
        gather_network(fine, level);
        finish_network(level);
    }
}

void level_clear(const Level *level, double *array) {
    for (const Span *span = level->begin; level_visits(level, span); span++)
        memset(array + level_row(level, span) + span->begin, 0,
               (size_t)(span->end - span->begin) * sizeof *array);
}

void levels_leave(Levels *levels) {
    level_clear(levels->level, levels->correction);
    level_clear(levels->level, levels->direction);
    for (const Level *level = levels->level; level < levels->level + levels->count; level++) {
        double *const arrays[] = {level->heat, level->response, level->east, level->south, level->inverse};
        for (size_t k = 0; k < COUNT_OF(arrays) && arrays[k]; k++)
            level_clear(level, arrays[k]);
    }
}
