#include "cli/options/scale_options.h"

#include <limits.h>
#include <string.h>

#include "common/text.h"

enum { REPEAT_LIMIT = 1000 };

static bool option_workers(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    WorkerCounts *counts = target;
    *counts = (WorkerCounts){{1}, 1};
    return worker_counts_parse(counts, text, WORKER_COUNT_LIMIT, INT_MAX) ||
           fail(expected, "up to %d numbers of workers with commas between, such as 1,2,4",
                WORKER_COUNT_LIMIT);
}

static bool option_schedules(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    bool *schedules = target;
    const bool both = strcmp(text, "static,dynamic") == 0 || strcmp(text, "dynamic,static") == 0;
    for (int kind = 0; schedule_names[kind]; kind++)
        schedules[kind] = both || strcmp(text, schedule_names[kind]) == 0;
    return both || text_find(schedule_names, text) >= 0 ||
           fail(expected, "static, dynamic or static,dynamic");
}

static bool option_repeats(const Option *option, const char *text, void *target, Error *expected) {
    return (option_count(option, text, target, expected) && *(int *)target <= REPEAT_LIMIT) ||
           fail(expected, "a whole number from 1 to %d", REPEAT_LIMIT);
}

const Option scale_options[] = {
    {"output", "DIR", "The folder for the study's result files", option_text,
     offsetof(ScaleOptions, farm.output), .letter = 'o'},
    {"workers", "LIST",
     "Numbers of workers, such as 1,2,4; 1 is always among them. Default: doubling, up to all",
     option_workers, offsetof(ScaleOptions, counts)},
    {"schedule", "LIST", "static, dynamic, or static,dynamic (the default)", option_schedules,
     offsetof(ScaleOptions, schedules)},
    {"repeats", "N", "Runs of each kind (default 3)", option_repeats, offsetof(ScaleOptions, repeats)},
    {"json", NULL, "Print JSON in place of the table", option_switch, offsetof(ScaleOptions, json)},
    {0},
};

ScaleOptions scale_options_default(void) {
    ScaleOptions options = {.farm = farm_options_default(), .schedules = {true, true}, .repeats = 3};
    options.farm.job.measure_ceilings = true;
    return options;
}

WorkerCounts scale_default_counts(int available) {
    WorkerCounts counts = {{available}, 1};
    for (long workers = 1; workers < available; workers *= 2)
        worker_counts_add(&counts, (int)workers, WORKER_COUNT_LIMIT);
    return counts;
}

static int count_schedules(const ScaleOptions *options) {
    return options->schedules[SCHEDULE_DYNAMIC] + options->schedules[SCHEDULE_STATIC];
}

int scale_run_count(const ScaleOptions *options) {
    return options->repeats * options->counts.count * count_schedules(options);
}

ScaleRun scale_run_at(const ScaleOptions *options, int place) {
    const int kinds = count_schedules(options), point = place / kinds;
    const bool fixed = options->schedules[SCHEDULE_STATIC] && place % kinds == 0;
    return (ScaleRun){fixed ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC,
                      options->counts.workers[point % options->counts.count],
                      point / options->counts.count + 1};
}
