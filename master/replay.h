/* Predicts a run by driving the real scheduler with recorded building times. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "master/schedule.h"

/* Sets `wall` to the time from first assignment to last row when `workers` equal workers, each
 * solving one building at a time, get buildings that take `seconds`. Messages take no time. */
bool replay(ScheduleKind kind, const double *seconds, size_t count, int workers, double *wall, Error *error);
