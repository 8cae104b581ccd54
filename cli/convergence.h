/* Watches a plan converge. The kernels report only their last sweep, so this solves in stages. */
#pragma once

#include "kernels/kernel.h"
#include "report/plot.h"

/* Sweeps `plan`, as loaded, as far as a solve that gave `answer` went. */
bool convergence_measure(Convergence *convergence, const Kernel *kernel, Plan *plan, const Answer *answer,
                         Error *error);
