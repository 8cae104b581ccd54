/* The multigrid V-cycle. Each level gets two red-black Gauss-Seidel sweeps on the way down, and their
 * mirror image on the way up, which makes the cycle symmetric as conjugate gradients need. */
#include "kernels/cpu/steady/levels.h"

/* Cells of a level that go through all stages together, so that a large room stays in cache. */
enum { BAND_CELLS = 8192, STAGE_COUNT = 5 };

typedef enum { RED, BLACK } Colour;

/* A pass over some rows of a level. It reads no further than one row above and below them. */
typedef void CycleStage(const Level *level, const Level *coarse);

static ptrdiff_t first_of(Colour colour, const Span *span) {
    return span->begin + ((span->begin + span->row + (int32_t)colour) & 1);
}

static inline double inflow(const Level *level, ptrdiff_t at) {
    const double *cell = level->response + at;
    const ptrdiff_t pitch = level->pitch;
    if (!level->east)
        return level_neighbours(cell, pitch);
    return (level->east[at - 1] * cell[-1] + level->east[at] * cell[1]) +
           (level->south[at - pitch] * cell[-pitch] + level->south[at] * cell[pitch]);
}

static inline double inverse(const Level *level, ptrdiff_t at) {
    return level->east ? level->inverse[at] : 0.25;
}

/* As relax_red() after clearing the response. */
static void start_red(const Level *level, const Level *coarse) {
    (void)coarse;
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        const ptrdiff_t row = level_row(level, span);
        for (ptrdiff_t at = row + first_of(RED, span); at < row + span->end; at += 2)
            level->response[at] = level->heat[at] * inverse(level, at);
    }
}

static void relax(const Level *level, Colour colour) {
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        const ptrdiff_t row = level_row(level, span);
        for (ptrdiff_t at = row + first_of(colour, span); at < row + span->end; at += 2)
            level->response[at] = (level->heat[at] + inflow(level, at)) * inverse(level, at);
    }
}

static void relax_red(const Level *level, const Level *coarse) {
    (void)coarse;
    relax(level, RED);
}

static void relax_black(const Level *level, const Level *coarse) {
    (void)coarse;
    relax(level, BLACK);
}

static ptrdiff_t block_of(const Level *coarse, const Span *span, ptrdiff_t col) {
    return span->row / 2 * coarse->pitch + col / 2;
}

/* Hands the heat that is not yet accounted for to the coarser level. Black cells have none. */
static void pass_down(const Level *level, const Level *coarse) {
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        const ptrdiff_t row = level_row(level, span), first = first_of(RED, span);
        double *block = coarse->heat + block_of(coarse, span, first);
        for (ptrdiff_t at = row + first; at < row + span->end; at += 2)
            *block++ += (level->heat[at] + inflow(level, at)) - level->response[at] / inverse(level, at);
    }
}

/* Adds the coarser level's response. Black cells are about to be overwritten. */
static void pass_up(const Level *level, const Level *coarse) {
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        const ptrdiff_t row = level_row(level, span), first = first_of(RED, span);
        const double *block = coarse->response + block_of(coarse, span, first);
        for (ptrdiff_t at = row + first; at < row + span->end; at += 2)
            level->response[at] += *block++;
    }
}

/* Each stage trails the one before by a row, which gives the same bits as whole passes in turn. */
static void run_stages(const Level *level, CycleStage *const stages[STAGE_COUNT]) {
    const ptrdiff_t height = 1 + BAND_CELLS / level->pitch;
    const Span *next[STAGE_COUNT];
    for (int k = 0; k < STAGE_COUNT; k++)
        next[k] = level->begin;
    Level band = *level;
    for (ptrdiff_t front = height; level_visits(level, next[STAGE_COUNT - 1]); front += height)
        for (int k = 0; k < STAGE_COUNT; k++) {
            band.begin = next[k];
            while (next[k] < level->end && next[k]->row < front - k)
                next[k]++;
            band.end = next[k];
            stages[k](&band, level + 1);
        }
}

void levels_cycle(const Levels *levels) {
    static CycleStage *const down[STAGE_COUNT] = {start_red, relax_black, relax_red, relax_black, pass_down};
    static CycleStage *const up[STAGE_COUNT] = {pass_up, relax_black, relax_red, relax_black, relax_red};
    const Level *level = levels->level;
    for (; level < levels->level + levels->count - 1; level++) {
        level_clear(level + 1, level[1].heat);
        run_stages(level, down);
    }
    start_red(level, NULL); /* solves the coarsest level, which is one red cell */
    while (level > levels->level)
        run_stages(--level, up);
}
