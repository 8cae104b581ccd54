/* The rules for what a new run may keep of an earlier result. */
#pragma once

#include "results/results.h"

/* Gives `wanted`, whose rows are all pending, the runs and workers of `earlier` and those of its solved
 * rows that still hold for the plans in the folder `data`. `path` names the result in messages. */
bool resume_carry_over(Results *wanted, const Results *earlier, const char *data, const char *path,
                       Error *error);
