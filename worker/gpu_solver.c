#include "worker/solver.h"

Solver *gpu_solver_open(const Job *job, const Kernel *kernel, int ordinal, int loaders, Bell *bell,
                        Error *error) {
    (void)job, (void)ordinal, (void)loaders, (void)bell;
    error_set(error, "%s is not in this build. Use --device cpu.", kernel->name);
    return NULL;
}
