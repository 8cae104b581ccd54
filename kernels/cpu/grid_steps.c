/* Steps a grid, many steps in one pass over memory.
 *
 * A row can take its next step once the rows beside it have taken the last. So a band of rows takes
 * all of a pass's steps at once, each one row higher than the last, and then the next band follows:
 *
 *     step 3    A A B B B B C C C C D D      Every step but the first finds nearly all of its
 *     step 2    A A A B B B B C C C C D      rows in the first-level cache, however large the room.
 *     step 1    A A A A B B B B C C C C      The order changes no operation and no operand.
 *               rows →
 *
 * Where even one row of tiles is too wide for that cache, the band is cut into panels in the same way:
 * a panel takes all the steps, each one tile further left than the last. */
#include "kernels/cpu/grid.h"

enum {
    PASS_STEPS = 32, /* a multiple of 4, since a leap's steps repeat in fours */
    PANEL_TILES = 24,
};

/* One step of one band. */
typedef struct {
    int32_t top, end; /* its tiles begin in rows top, top + TILE_ROWS, ... before `end` */
    const double *weight;
    bool summing;
} BandStep;

/* The rows may be none: top >= end. */
static inline BandStep step_of_band(const Grid *grid, int32_t start, int32_t band, int32_t number,
                                    const double *weights) {
    const int32_t top = start - number, end = top + band, limit = grid->shape.rows + TILE_ROWS;
    return (BandStep){top < 0 ? top & (TILE_ROWS - 1) : top,
                      end < limit ? end : limit + ((top - limit) & (TILE_ROWS - 1)),
                      weights ? &weights[number / 4] : NULL, number % 4 == 2};
}

static inline const Tile *tiles_from(const Grid *grid, int32_t row) {
    return grid->tiles + grid->first_tile[row];
}

static inline void update_tiles(const Grid *grid, BandStep step, const Tile *tiles, const Tile *end) {
    const int colour = step.top & 1;
    const Stage stage = {grid->data + colour * grid->pitch, grid->data + !colour * grid->pitch, grid->stride,
                         tiles, end};
    if (step.weight)
        grid->kernel->recur(&stage, step.summing ? grid->data + 2 * grid->pitch : NULL, *step.weight);
    else
        grid->kernel->sweep(&stage);
}

static inline void restore_walls(const Grid *grid, BandStep step) {
    double *data = grid->data;
    const uint32_t *first_wall = grid->first_wall[step.top & 1];
    const Wall *end = grid->walls + first_wall[step.end];
    for (const Wall *wall = grid->walls + first_wall[step.top]; wall < end; wall++)
        data[wall->at] = data[wall->at + 1] = wall->value;
}

static void step_band(const Grid *grid, int32_t start, int32_t band, int32_t steps, const double *weights) {
    for (int32_t number = 0; number < steps; number++) {
        const BandStep step = step_of_band(grid, start, band, number, weights);
        if (step.top >= step.end)
            continue;
        update_tiles(grid, step, tiles_from(grid, step.top), tiles_from(grid, step.end));
        if (!grid->kernel->masks)
            restore_walls(grid, step);
    }
}

/* For a band that is one tile high, and a kernel with masks. */
static void step_band_by_panels(const Grid *grid, int32_t start, int32_t steps, const double *weights) {
    const ptrdiff_t width = grid->kernel->lanes;
    int32_t done[PASS_STEPS] = {0}; /* tiles of each step */
    for (ptrdiff_t left = 0; left < grid->pitch + steps * width; left += PANEL_TILES * width)
        for (int32_t number = 0; number < steps; number++) {
            const BandStep step = step_of_band(grid, start, TILE_ROWS, number, weights);
            if (step.top >= step.end)
                continue;
            const ptrdiff_t edge = step.top * grid->stride + left + (PANEL_TILES - number) * width;
            const Tile *first = tiles_from(grid, step.top) + done[number], *end = tiles_from(grid, step.end);
            end = end - first > PANEL_TILES ? first + PANEL_TILES : end;
            while (end > first && end[-1].at >= edge)
                end--;
            update_tiles(grid, step, first, end);
            done[number] += (int32_t)(end - first);
        }
}

static bool pass(Grid *grid, int32_t steps, const double *weights, const Task *task) {
    const int32_t limit = grid->shape.rows + TILE_ROWS;
    /* A room that the cache holds whole is one band, however far the steps shift it. */
    const int32_t band = grid->band >= limit ? grid->band + 2 * PASS_STEPS : grid->band;
    /* The kernels without masks are the narrower ones, which the second-level cache can feed. */
    const bool by_panels = grid->kernel->masks && band == TILE_ROWS &&
                           grid->shape.cells / grid->shape.rows > 2 * PANEL_TILES * grid->kernel->lanes;
    for (int32_t start = !grid->newer - 2; start - steps < limit; start += band) {
        if (by_panels)
            step_band_by_panels(grid, start, steps, weights);
        else
            step_band(grid, start, band, steps, weights);
        if (!task_wanted(task))
            return false;
    }
    grid->newer ^= steps & 1;
    return true;
}

static bool take_steps(Grid *grid, int64_t count, const double *weights, const Task *task) {
    task->answer->updates += count * grid->shape.cells;
    for (int64_t done = 0; done < count; done += PASS_STEPS) {
        const int32_t steps = count - done < PASS_STEPS ? (int32_t)(count - done) : PASS_STEPS;
        if (!pass(grid, steps, weights ? weights + done / 4 : NULL, task))
            return false;
    }
    return true;
}

bool grid_sweep(Grid *grid, int64_t count, const Task *task) {
    return take_steps(grid, count, NULL, task);
}

bool grid_recur(Grid *grid, int64_t count, const double *weights, const Task *task) {
    return take_steps(grid, count, weights, task);
}
