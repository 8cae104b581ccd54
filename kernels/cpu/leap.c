#include "kernels/cpu/leap.h"

#include <stdlib.h>

#include "kernels/math/leap.h"

typedef enum { BEGIN_SUM, TAKE_SUM } SumAction;

/* Sets the third line to `weight` times the newer colour's pairs, or the other way round. */
static bool move_sum(const Grid *grid, SumAction action, double weight, const Task *task) {
    for (int32_t k = 0; k < grid->shape.span_count; k++) {
        const ColourRun run = grid_run(grid, grid->shape.spans[k], grid->newer);
        double *sum = run.cell + (2 - grid->newer) * grid->pitch;
        double *to = action == BEGIN_SUM ? sum : run.cell;
        const double *from = action == BEGIN_SUM ? run.cell : sum;
        for (ptrdiff_t at = 0; at < ((run.length + 1) & ~1); at++)
            to[at] = weight * from[at];
        if (!task_wanted(task))
            return false;
    }
    return true;
}

/* The terms that count all fall on the colour that is newer at the start. That colour alone leaps, and
 * the plain sweeps bring the other one after it. */
bool grid_leap(Grid *grid, int64_t sweeps, double distance, const Task *task) {
    const double tail = leap_tail(sweeps, distance);
    const int64_t plain = leap_plain_sweeps(sweeps, tail);
    double *weights = malloc((size_t)leap_most_weights(sweeps - plain) * sizeof *weights);
    if (!weights)
        return fail_memory(task->error);
    const int64_t count = leap_weights(sweeps - plain, tail, weights);
    const bool done = move_sum(grid, BEGIN_SUM, weights[0], task) && grid_sweep(grid, 1, task) &&
                      grid_recur(grid, 4 * (count - 1) - 1, weights + 1, task) &&
                      move_sum(grid, TAKE_SUM, 1, task) && grid_sweep(grid, plain, task);
    free(weights);
    return done;
}
