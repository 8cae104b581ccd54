/* --method steady: the solution of the discrete Laplace problem itself, to a proven error. */
#pragma once

#include "kernels/cpu/task.h"

/* Leaves the field in the plan, and sets the answer's `sweeps` (the iterations of the slowest room),
 * `updates` (each room's cells times its iterations) and `stopped_by`. STOPPED_TOLERANCE means that
 * every cell is within `tol` of the exact solution. STOPPED_CAP means that this could not be shown:
 * `max_sweeps` iterations were too few, or float64 cannot hold such temperatures so finely.
 *
 * The starting temperatures in rooms play no part. The order of every operation is fixed, so the
 * bits are the same on every machine, with any kernel and any team. */
bool steady_solve(const Task *task);
