/* Steps a grid, many steps in one pass over memory.
 *
 * A row can take its next step once the rows beside it have taken the last. So a band of rows takes
 * all of a pass's steps at once, each one row higher than the last, and then the next band follows:
 *
 *     step 3    A A B B B B C C C C D D      Every step but the first finds nearly all of its
 *     step 2    A A A B B B B C C C C D      rows in the first-level cache, however large the room.
 *     step 1    A A A A B B B B C C C C      The order changes no operation and no operand.
 *               rows →
 */
#include "kernels/cpu/grid.h"

enum { PASS_STEPS = 32 }; /* a multiple of 4, since a leap's steps repeat in fours */

/* Steps the tiles that begin in rows `top`, top + TILE_ROWS, ... before `end`. */
static inline void step_rows(const Grid *grid, int32_t top, int32_t end, const double *weight, bool summing) {
    const int colour = top & 1;
    const Stage stage = {grid->data + colour * grid->pitch, grid->data + !colour * grid->pitch, grid->stride,
                         grid->tiles + grid->first_tile[top], grid->tiles + grid->first_tile[end]};
    if (weight)
        grid->kernel->recur(&stage, summing ? grid->data + 2 * grid->pitch : NULL, *weight);
    else
        grid->kernel->sweep(&stage);

    if (grid->kernel->masks)
        return;
    double *data = grid->data;
    const Wall *last = grid->walls + grid->first_wall[colour][end];
    for (const Wall *wall = grid->walls + grid->first_wall[colour][top]; wall < last; wall++)
        data[wall->at] = data[wall->at + 1] = wall->value;
}

static bool pass(Grid *grid, int32_t steps, const double *weights, const Task *task) {
    const int32_t limit = grid->shape.rows + TILE_ROWS;
    /* A room that the cache holds whole is one band, however far the steps shift it. */
    const int32_t band = grid->band >= limit ? grid->band + 2 * PASS_STEPS * TILE_ROWS : grid->band;
    for (int32_t start = !grid->newer - 2; start - steps < limit; start += band) {
        for (int32_t step = 0; step < steps; step++) {
            int32_t top = start - step, end = top + band;
            const int32_t phase = top & (TILE_ROWS - 1);
            top = top < 0 ? phase : top;
            end = end < limit ? end : limit + ((phase - limit) & (TILE_ROWS - 1));
            if (top < end)
                step_rows(grid, top, end, weights ? &weights[step / 4] : NULL, step % 4 == 2);
        }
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
