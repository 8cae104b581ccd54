/* One leap of a grid. kernels/math/leap.h and scaled_series.h have the series, and its error. */
#pragma once

#include "kernels/cpu/grid.h"

typedef struct {
    int64_t sweeps;
    double decay;    /* no eigenvalue of a sweep is larger */
    double distance; /* from the steady state, as leap_distance() bounds it */
    bool from_zero;  /* every cell holds 0, which makes the leap quicker */
} GridLeap;

/* Stands for grid_sweep(). */
bool grid_leap(Grid *grid, GridLeap leap, const Task *task);
