/* One call of kernel_solve(), as the CPU's kernels and methods see it. */
#pragma once

#include <stdatomic.h>

#include "common/model/plan.h"
#include "common/model/row.h"

typedef struct {
    Plan *plan;
    const Settings *settings;
    const atomic_bool *cancel; /* may be NULL */
    Answer *answer;
    Error *error;
} Task;

/* Fails once the task is cancelled. Cheap enough to call for every row of a grid. */
static inline bool task_wanted(const Task *task) {
    if (task->cancel && atomic_load_explicit(task->cancel, memory_order_relaxed))
        return fail(task->error, "cancelled");
    return true;
}

/* Records how the sweeps ended: by the stop rule, if it `held`, or else by their count. */
static inline void task_stopped(const Task *task, int64_t sweeps, bool held) {
    const StoppedBy by_count = task->settings->stop == STOP_FIXED ? STOPPED_COUNT : STOPPED_CAP;
    task->answer->sweeps = sweeps;
    task->answer->stopped_by = held ? STOPPED_TOLERANCE : by_count;
}
