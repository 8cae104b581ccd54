/* What the script of an array has beyond a plain job's: the merge of its shards. */
#pragma once

#include "common/buffer.h"
#include "jobs/job.h"

/* The script that merges the shards. Its submitter adds the dependency. */
void array_write_merge(const ClusterJob *array, Buffer *text);

/* The lines that end an element if the merge would replace a file that is not the array's. */
void array_write_output_guard(const ClusterJob *array, Buffer *text);

/* The lines with which the first element queues the merge. */
void array_write_merge_submission(const ClusterJob *array, Buffer *text);
