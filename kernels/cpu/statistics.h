/* A solved plan's statistics, on the CPU. */
#pragma once

#include "kernels/cpu/task.h"

/* Sets the answer's four statistics, `cells` and `counts` from the plan's field. */
bool statistics_take(const Task *task);
