/* The pieces of a job script that hold users' text. Each word is written with a space before it. */
#pragma once

#include "common/buffer.h"
#include "jobs/job.h"

void shell_word(const char *word, Buffer *text);

/* As a word that no program takes for an option. */
void shell_path(const char *path, Buffer *text);

/* "results.h5" becomes "results.shard-3-of-8.h5". `index` is shell code. */
void shell_shard_path(const ClusterJob *array, const char *index, Buffer *text);

/* What the job's command writes: its output, or the shard of this element of an array. */
void shell_output(const ClusterJob *job, Buffer *text);

/* The lines that load the job's modules and run its set-up. One that fails ends the job. */
void shell_setup(const ClusterJob *job, Buffer *text);

/* Whether any of those is a line of the user's own, which may do anything. */
bool shell_has_own_setup(const ClusterJob *job);
