/* The options of `scale`, and the runs that they stand for. */
#pragma once

#include "cli/options/farm_options.h"
#include "common/model/worker_counts.h"

typedef struct {
    FarmOptions farm;
    WorkerCounts counts; /* none for the default */
    bool schedules[2];   /* by ScheduleKind */
    int repeats;
    bool json;
} ScaleOptions;

/* Their targets are in a ScaleOptions, which starts as scale_options_default(). */
extern const Option scale_options[];

ScaleOptions scale_options_default(void);

/* 1, 2, 4 and so on, and `available` itself. */
WorkerCounts scale_default_counts(int available);

typedef struct {
    ScheduleKind schedule;
    int workers, repeat; /* from 1 */
} ScaleRun;

/* The runs, in the order in which they are made: each repeat goes through every worker count and
 * schedule, so that a machine that drifts slows all of them alike. */
int scale_run_count(const ScaleOptions *options);
ScaleRun scale_run_at(const ScaleOptions *options, int place);
