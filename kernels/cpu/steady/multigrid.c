#include "kernels/cpu/steady/multigrid.h"

#include "kernels/cpu/cpu_kernel.h"

static const MultigridPasses *passes_of(const Task *task) {
    return (task->kernel ? task->kernel : &portable_kernel)->multigrid;
}

static void run(const Level *level, BlockPass *pass, const Task *task) {
    level_run(level, pass, NULL, task);
}

void multigrid_prepare(const Levels *levels, const Task *task) {
    const MultigridPasses *passes = passes_of(task);
    run(levels->level, passes->mark_cells, task);
    for (const Level *level = levels->level; level->coarser; level = level->coarser) {
        run(level, passes->coarsen, task);
        run(level->coarser, passes->finish_network, task);
    }
}

/* The V-cycle. Each level gets two red-black Gauss-Seidel sweeps on the way down, and their mirror image on
 * the way up, which makes the cycle symmetric as conjugate gradients need. On the finest level the first red
 * half would give 0, `step` has done the first black half, and nobody reads the last red half. */
static void cycle(const Levels *levels, const Task *task) {
    const MultigridPasses *passes = passes_of(task);
    for (int k = 0; k < levels->count; k++) {
        const Level *level = &levels->level[k];
        if (k > 0) {
            run(level, passes->start_red, task);
            run(level, passes->relax_black, task);
        }
        run(level, passes->relax_red, task);
        run(level, passes->relax_black, task);
        if (level->coarser)
            run(level, passes->restrict_heat, task);
    }
    for (int k = levels->count - 1; k >= 0; k--) {
        const Level *level = &levels->level[k];
        if (level->coarser) {
            run(level, passes->prolong, task);
            run(level, passes->relax_black, task);
        }
        run(level, passes->relax_red, task);
        run(level, passes->relax_black, task);
        if (k > 0)
            run(level, passes->relax_red, task);
    }
}

int64_t multigrid_improve(const Levels *levels, double unit, double goal, int64_t most, const Task *task) {
    const MultigridPasses *passes = passes_of(task);
    const Level *finest = levels->level;
    GradientStep step = {.length = 0, .unit = unit};
    double last_energy = INFINITY;
    int64_t cycles = 0;
    while (level_run(finest, passes->step, &step, task).largest > goal && cycles < most) {
        cycles++;
        cycle(levels, task);
        const double energy = level_run(finest, passes->measure_energy, NULL, task).sum;
        level_run(finest, passes->turn, &(double){energy / last_energy}, task);
        const double curvature = level_run(finest, passes->measure_curvature, NULL, task).sum;
        if (!(energy > 0 && curvature > 0))
            break;
        step.length = energy / curvature;
        last_energy = energy;
    }
    return cycles;
}
