/* All that differs between schedulers: one row for each. */
#pragma once

#include "common/buffer.h"
#include "jobs/job.h"

/* Where a job's requests go. Each is spelled so that it reads the same as a directive and as words of
 * a shell command, and is written between `before` and `after`. */
typedef struct {
    Buffer *text;
    const char *before, *after;
} Requests;

void requests_add(const Requests *requests, const char *format, ...) PRINTF_LIKE(2, 3);

typedef struct {
    const char *directive; /* starts each line of requests */
    const char *submitter; /* the program that takes a script on its standard input */
    const char *submit;    /* what a user types before the script's file name */
    const char *reply;     /* what the submitter prints before the job's ID */

    /* The option that holds a job until another has ended, well or not. Its value is that job's ID
     * between `open` and `close`. */
    struct {
        const char *flag, *open, *close;
    } dependency;

    /* In the shell of an array's element: the array's ID, this element's index, and the lowest index. */
    const char *array_id, *array_index, *array_first;

    void (*resources)(const ClusterJob *job, const Requests *requests);

    /* Asks for a signal shortly before the time limit. */
    void (*warning)(const ClusterJob *job, const Requests *requests);

    /* Sets the shell variable `threads`, and for mpirun also `ranks` and `per_node`. */
    void (*counts)(const ClusterJob *job, Buffer *text);
} Scheduler;

extern const Scheduler scheduler_slurm, scheduler_lsf;

const Scheduler *scheduler_of(const ClusterJob *job);
