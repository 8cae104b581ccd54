/* A worker is one solver: a CPU thread or a GPU. IDs go in and rows come out. One thread, the rank's
 * main one, makes all of these calls, and none but opening and closing waits for a file or a device. */
#pragma once

#include <stddef.h>

#include "common/event.h"
#include "common/model/row.h"
#include "common/model/settings.h"
#include "common/model/source.h"
#include "common/model/worker_info.h"
#include "kernels/kernel.h"

/* What every building of a run shares. The strings outlive the process's solvers. */
typedef struct {
    Source *source;
    const char *fields; /* the folder for saved fields, or NULL */
    Settings settings;
    bool measure_ceilings;
    int batch, streams; /* on a GPU; 0 is adaptive */
} Job;

/* A finished building. */
typedef struct Outcome {
    struct Outcome *next;
    uint32_t task; /* the master's number for it */
    Row row;       /* `started` and `finished` are on this node's clock_now(); the strings are in `text` */
    char text[];
} Outcome;

typedef struct Solver Solver;

/* Each kind of solver begins with a Solver, and fills in these. */
struct Solver {
    WorkerInfo info; /* all but `rank` and `host` */

    /* Queues a building, copying its ID. Buildings start in this order. Fails only for lack of memory. */
    bool (*submit)(Solver *solver, uint32_t task, const char *id);

    /* Hands over the finished buildings, oldest first; free() each. A bad plan is a failed row. This
     * itself fails only once the solver is broken (a GPU error, a field that cannot be saved), and
     * even then hands over what finished before. The solver rings its bell when there is news. */
    bool (*collect)(Solver *solver, Outcome **outcomes, Error *error);

    /* Takes back the last-queued buildings that have not started, `most` at most. Returns how many. */
    size_t (*recall)(Solver *solver, uint32_t *tasks, size_t most);

    /* Drops every building that has not finished; none of them is collected later. The solver takes
     * new work afterwards, even if one of its threads is stuck in a file that never answers. */
    void (*cancel)(Solver *solver);

    /* Cancels, and frees the solver within a fraction of a second. Stuck threads are left behind. */
    void (*close)(Solver *solver);
};

/* A thread that solves one building at a time with a CPU kernel. */
Solver *cpu_solver_open(const Job *job, const Kernel *kernel, Event *bell, Error *error);

/* The GPU that CUDA calls `ordinal` in this process, fed by `loaders` threads. */
Solver *gpu_solver_open(const Job *job, const Kernel *kernel, int ordinal, int loaders, Event *bell,
                        Error *error);
