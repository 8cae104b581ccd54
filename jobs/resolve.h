/* Makes a job ready to be written. */
#pragma once

#include "common/error.h"
#include "jobs/job.h"

/* Chooses what was left open. Fails if the resources do not go together, or if a word could not be
 * written into a script safely. Only a job that has passed may be written or submitted. */
bool job_resolve(ClusterJob *job, Error *error);
