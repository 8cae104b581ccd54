/* A scaling study: result files of the same work, grouped by machine, schedule and worker count. The
 * groups come from what the files hold, never from their names. */
#pragma once

#include "analysis/scaling.h"
#include "common/buffer.h"
#include "common/formats/sentence.h"

enum { SCHEDULE_COUNT = 2 };

/* The runs on one kind of worker: processor or GPU, and kernel. Speedup is measured within a machine.
 * A run on several kinds belongs with its first worker's. */
typedef struct {
    const WorkerInfo *info;
    Series series[SCHEDULE_COUNT]; /* by ScheduleKind; either may have no points */
    /* The run to describe in detail: the one with the most workers, dynamic before static. If no run is
     * whole, it is the one that finished the most buildings. */
    ScalingPoint focus;
} Machine;

typedef struct {
    char *path;
    Results results;
} StudyFile;

/* Zeroed is empty. */
typedef struct {
    StudyFile *files;
    Trial *trials;     /* every run that finished a building, in the order of the files */
    Machine *machines; /* the one with the most points comes first */
    size_t file_count, trial_count, machine_count;
    Buffer warnings; /* reasons to doubt the figures; a text list */
} Study;

/* Each path is a result file, or a folder whose *.h5 are taken. Refuses files of different work, and
 * fails if no building was finished. Call study_free() either way. */
bool study_load(Study *study, char *const *paths, size_t count, Notify *notify, Error *error);

/* The two steps of study_load(). The study takes `results` over and leaves it zeroed, on failure too. */
bool study_add(Study *study, const char *path, Results *results, Error *error);
bool study_measure(Study *study, Error *error);

void study_free(Study *study);

/* "AMD EPYC 9554, avx512". */
Sentence machine_name(const Machine *machine);

/* "the dynamic run on 16 workers", with the machine's name if the study has several. */
Sentence study_run_name(const Study *study, const Machine *machine, const ScalingPoint *point);

/* Whether the two were given the same buildings, plans and settings, and agree in the rows that both have
 * finished, so that their times compare. If not, the error says where they first differ, as in "building 17
 * has mean_temp 14.1, not 14.2"; it names neither file. */
bool study_same_work(const Results *these, const Results *those, Error *error);
