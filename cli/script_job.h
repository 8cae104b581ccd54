/* Fits a job's resources and its command together. */
#pragma once

#include "cli/script_words.h"
#include "jobs/job.h"

/* Gives the job its command, resolves it, and warns of likely mistakes. Does not return if the two do not go
 * together. The job borrows from `words`. */
void script_job_complete(ClusterJob *job, const ScriptWords *words);
