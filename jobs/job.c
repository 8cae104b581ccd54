#include "jobs/job.h"

#include <stddef.h>

const char *const scheduler_names[] = {"slurm", "lsf", NULL};
const char *const job_launcher_names[] = {"srun", "mpirun", NULL};

ClusterJob job_default(void) {
    return (ClusterJob){
        .launcher = LAUNCHER_UNSET, .nodes = 1, .mebibytes = 1024, .minutes = 60, .name = "heatfarm"};
}

int job_ranks_per_node(const ClusterJob *job) {
    return job->ranks / job->nodes;
}

bool job_is_farm(const ClusterJob *job) {
    return job->work == WORK_TABLE || job->work == WORK_STUDY;
}
