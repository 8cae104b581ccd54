/* What farm.c and startup.c share. */
#pragma once

#include "farm/farm.h"

struct Farm {
    Comm *comm;
    WorkerSet set;
    WorkerLoop worker_loop;
    MasterLoop master_loop; /* on rank 0 only */
    Window *window;         /* for --plans rdma */
    int64_t cpu_threads;
    bool started;
};
