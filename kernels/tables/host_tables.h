/* The host's work on an answer's tables, before and after any solver's. */
#pragma once

#include "kernels/solver.h"
#include "kernels/tables/basis.h"

/* What to open the solver with. Under scenarios it sees only a larger plan, with a tighter tolerance. */
Settings host_tables_solver_settings(const Settings *settings);

/* Before each submission, with the plan freshly loaded. `basis` is empty, and is the caller's to free. It may
 * ask for the field. */
bool host_tables_prepare(Basis *basis, Problem *problem, const Settings *settings, Error *error);

/* After a problem that wanted its field has been solved. Adds the tables that the answer still lacks, and
 * leaves the plan's own field in the plan. */
bool host_tables_complete(const Basis *basis, Problem *problem, const Settings *settings, Error *error);
