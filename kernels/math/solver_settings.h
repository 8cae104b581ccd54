/* The part of the settings that a solver works by. It is small, since every CUDA kernel takes it as an
 * argument. Walls are replaced as a plan is loaded, and scenarios are dealt with in kernels/tables/. */
#pragma once

#include "common/model/settings.h"

typedef struct {
    Method method;
    StopRule stop;
    double tol;
    int32_t max_sweeps, check_every;
    bool rooms;
} SolverSettings;

static inline SolverSettings solver_settings(Settings settings) {
    const SolverSettings part = {settings.method,     settings.stop,        settings.tol,
                                 settings.max_sweeps, settings.check_every, settings.rooms};
    return part;
}
