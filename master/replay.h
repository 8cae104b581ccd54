/* Predicts a run by driving the real scheduler with recorded building times. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "master/schedule.h"

typedef struct {
    double seconds;
    int64_t cells; /* 0 if the scheduler is not to know */
} Cost;

/* Sets `wall` to the time from first assignment to last row when `workers` equal workers, each
 * solving one building at a time, get buildings of these costs. Messages take no time, and sizes are
 * known once the first buildings have gone out. */
bool replay(ScheduleKind kind, const Cost *costs, size_t count, int workers, double *wall, Error *error);
