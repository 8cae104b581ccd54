/* Hands a job to sbatch or bsub. */
#pragma once

#include "common/buffer.h"
#include "jobs/job.h"

/* Submits the job, and for an array the merge that waits for it. What the scheduler prints on its
 * standard output is appended to `replies`, also on failure; its standard error is this process's. */
bool submit_job(const ClusterJob *job, Buffer *replies, Error *error);
