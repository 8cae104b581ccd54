/* A batch job: what it asks of the scheduler, and what it runs. */
#pragma once

#include "common/error.h"

typedef enum { SCHEDULER_SLURM, SCHEDULER_LSF } SchedulerKind;
typedef enum { LAUNCHER_SRUN, LAUNCHER_MPIRUN, LAUNCHER_UNSET } JobLauncher;

/* NULL-terminated, in the order of the enumerations. */
extern const char *const scheduler_names[];
extern const char *const job_launcher_names[];

enum { MODULE_LIMIT = 32 };

typedef struct {
    const char *name[MODULE_LIMIT];
    int count;
} Modules;

/* The job borrows all of its strings. */
typedef struct {
    SchedulerKind scheduler;
    JobLauncher launcher; /* what starts its ranks */
    int nodes;
    int ranks;     /* in all; 0 until chosen */
    int threads;   /* per rank; 0 until chosen */
    int gpus;      /* per node */
    int mebibytes; /* per core */
    int minutes;
    int shards; /* the elements of an array, each with all of the above; 0 for a plain job */
    const char *name;
    const char *queue, *account; /* NULL for the site's default */
    Modules modules;

    const char *program;        /* how the job finds heatfarm */
    const char *command;        /* "run" or "scale" */
    const char *data, *output;  /* paths */
    const char *device;         /* for --device, or NULL to pass none */
    const char *const *options; /* the command's other words, NULL-terminated */
} ClusterJob;

ClusterJob job_default(void);

/* Chooses what was left open. Fails if the resources do not go together, or if a word could not be
 * written into a script safely. Only a job that has passed may be written or submitted. */
bool job_resolve(ClusterJob *job, Error *error);

int job_ranks_per_node(const ClusterJob *job);
