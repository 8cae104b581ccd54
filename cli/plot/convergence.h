/* Watches a plan converge. The kernels report only their last sweep, so this solves in stages. */
#pragma once

#include "report/plot/plot.h"

/* Solves the expanded plan to find where it stops, and then again from the start to sample the way there. */
bool convergence_measure(Convergence *convergence, Plan *plan, const Settings *settings, Error *error);
