/* The table of kernels. Each gives the field of `reference` bit for bit, and the same statistics. */
#pragma once

#include <stdatomic.h>

#include "common/error.h"
#include "common/model/plan.h"
#include "common/model/row.h"
#include "common/model/settings.h"
#include "common/model/worker_info.h"

typedef struct Kernel {
    const char *name;
    Device device;
    /* Whether this build and this machine can run it; if not, why. Creates no CUDA context. */
    bool (*usable)(Error *error);
    const struct CpuKernel *cpu; /* NULL on a GPU, where kernels/cuda/ takes many plans at once */
} Kernel;

/* Every kernel, usable here or not, the slowest of each device first. NULL past the end. */
const Kernel *kernel_at(int place);

/* NULL if there is none of that name. */
const Kernel *kernel_named(const char *name);

/* The fastest usable kernel on that device. There is always one on the CPU. */
const Kernel *kernel_best(Device device, Error *error);

/* Whether the kernel offers the method; if not, why. */
bool kernel_offers(const Kernel *kernel, Method method, Error *error);

/* Solves the plan on this thread with a CPU kernel, and leaves the final field in it. Fails for lack
 * of memory, or within some milliseconds of `cancel` (which may be NULL) turning true. */
bool kernel_solve(const Kernel *kernel, Plan *plan, const Settings *settings, const atomic_bool *cancel,
                  Answer *answer, Error *error);

/* Measures the core that this thread is on, with a CPU kernel's instructions, in about 0.2 s. */
Ceilings kernel_ceilings(const Kernel *kernel);
