/* Solves a plan room by room with the task's tuned kernel, by plain sweeps or by leaps. */
#pragma once

#include "kernels/cpu/task.h"

/* Leaves the final field in the plan, and sets `sweeps`, `updates`, `fallbacks` and `stopped_by`. */
bool tuned_solve(const Task *task);
