#include "cli/options/scale_options.h"

#include <limits.h>
#include <string.h>

#include "common/text.h"

enum { REPEAT_LIMIT = 1000 };

static bool option_workers(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    WorkerCounts *counts = target;
    *counts = (WorkerCounts){.workers = {1}, .count = 1};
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
    {.name = "output",
     .value = "DIR",
     .help = "The folder for the study's result files",
     .parse = option_text,
     .offset = offsetof(ScaleOptions, farm.output),
     .letter = 'o'},
    {.name = "workers",
     .value = "LIST",
     .help = "Numbers of workers, such as 1,2,4; 1 is always among them. Default: doubling, up to all",
     .parse = option_workers,
     .offset = offsetof(ScaleOptions, counts)},
    {.name = "schedule",
     .value = "LIST",
     .help = "static, dynamic, or static,dynamic (the default)",
     .parse = option_schedules,
     .offset = offsetof(ScaleOptions, schedules)},
    {.name = "repeats",
     .value = "N",
     .help = "Runs of each kind (default 3)",
     .parse = option_repeats,
     .offset = offsetof(ScaleOptions, repeats)},
    {.name = "json",
     .help = "Print JSON in place of the table",
     .parse = option_switch,
     .offset = offsetof(ScaleOptions, json)},
    {0},
};

ScaleOptions scale_options_default(void) {
    ScaleOptions options = {.farm = farm_options_default(),
                            .schedules = {[SCHEDULE_DYNAMIC] = true, [SCHEDULE_STATIC] = true},
                            .repeats = 3};
    options.farm.is_study = true;
    options.farm.job.measure_ceilings = true;
    return options;
}

WorkerCounts scale_default_counts(int available) {
    WorkerCounts counts = {.workers = {available}, .count = 1};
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
    const bool is_static = options->schedules[SCHEDULE_STATIC] && place % kinds == 0;
    return (ScaleRun){.schedule = is_static ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC,
                      .workers = options->counts.workers[point % options->counts.count],
                      .repeat = point / options->counts.count + 1};
}
