/* Conjugate gradients on a room's black cells, preconditioned by a multigrid cycle.
 *
 * A red cell's equation makes it the mean of its black neighbours. Putting that into the black cells'
 * equations leaves a system of half the size, the Schur complement, with the same residual in those cells. */
#pragma once

#include "kernels/cpu/steady/levels.h"

/* The passes that are compiled for each instruction set; passes.h says what each does. */
typedef struct MultigridPasses {
    BlockPass *mark_cells, *coarsen, *finish_network;
    BlockPass *start_red, *relax_red, *relax_black, *restrict_heat, *prolong;
    BlockPass *measure_energy, *turn, *measure_curvature, *step;
} MultigridPasses;

/* Works out the coarser levels' conductances. */
void multigrid_prepare(const Levels *levels, const Task *task);

/* Adds to the finest level's black `correction` what removes its `residual`, until that seems to be at most
 * `goal`. Both are in `unit`s of the correction's, and at most about 1. Spoils the red `correction`. Returns
 * the cycles that it took, which are at most `most`. */
int64_t multigrid_improve(const Levels *levels, double unit, double goal, int64_t most, const Task *task);

/* What the `step` pass takes. */
typedef struct {
    double length, unit;
} GradientStep;
