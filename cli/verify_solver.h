/* Solves plans that are in memory by way of a temporary folder and a worker's solver, so that `verify`
 * tries the very path that `run` takes, on a CPU or a GPU. */
#pragma once

#include "plans/folder.h"
#include "worker/solver.h"

typedef struct {
    Path folder, field;
    PlanPaths plan;
    Event bell;
    const Kernel *kernel;
    int card;
    Job job;
    Solver *solver; /* kept for as long as the kernel, the card and the settings stay the same */
} Rig;

/* Makes the folder under TMPDIR. Only on success is rig_close() due, which removes it. */
bool rig_open(Rig *rig, Error *error);
void rig_close(Rig *rig);

void rig_mount(Rig *rig, const Kernel *kernel, int card);

/* A Subject's `solve`, whose context is the Rig. */
bool rig_solve(void *context, Plan *plan, const Settings *settings, Answer *answer, Error *error);
