/* One leap of a grid. kernels/math/leap.h has the mathematics. */
#pragma once

#include "kernels/cpu/grid.h"

/* Stands for grid_sweep() on a grid that was opened for summing. `distance` is the grid's leap_distance(). */
bool grid_leap(Grid *grid, int64_t sweeps, double distance, const Task *task);
