#include "jobs/scheduler.h"

#include <stdarg.h>
#include <stdio.h>

void requests_add(const Requests *requests, const char *format, ...) {
    char request[256]; /* job_resolve() keeps labels short */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    buffer_printf(requests->text, "%s%s%s", requests->before, request, requests->after);
}

const Scheduler *scheduler_of(const ClusterJob *job) {
    static const Scheduler *const schedulers[] = {
        [SCHEDULER_SLURM] = &scheduler_slurm,
        [SCHEDULER_LSF] = &scheduler_lsf,
    };
    return schedulers[job->scheduler];
}
