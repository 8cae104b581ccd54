/* Writes job scripts for bash. Every job must have passed job_resolve(). */
#pragma once

#include "common/buffer.h"
#include "jobs/job.h"

/* Who queues the job that merges an array's shards. */
typedef enum { MERGE_BY_FIRST_ELEMENT, MERGE_BY_CALLER } MergeBy;

void script_write(const ClusterJob *job, MergeBy merge_by, Buffer *text);
