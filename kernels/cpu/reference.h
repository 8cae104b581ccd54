/* The specification in C: the whole grid, a cell at a time, with no rooms and no vectors. */
#pragma once

#include "kernels/cpu/task.h"

/* Sweeps the task's plan until its stop rule holds, and sets `sweeps`, `updates` and `stopped_by`. */
bool reference_solve(const Task *task);
