/* Pictures, drawn by gnuplot, of what the caller has loaded or solved. `path` ends in .png or .svg. */
#pragma once

#include "analysis/study.h"
#include "common/model/plan.h"

/* The rooms and the walls of a plan that was loaded with its own wall temperatures. The legend gives
 * those of `settings`. */
bool plot_plan(const Plan *plan, const char *id, const Settings *settings, const char *path, Error *error);

/* The plan's field, with a colour bar. */
bool plot_field(const Plan *solved, const char *id, const Answer *answer, const Settings *settings,
                const char *path, Error *error);

/* The two stop rules' measures after one sweep. */
typedef struct {
    int sweep;
    double change, residual;
} ConvergenceSample;

enum { CONVERGENCE_SAMPLES = 160 };

typedef struct {
    ConvergenceSample samples[CONVERGENCE_SAMPLES]; /* by rising sweep, to the last */
    int count;
    StoppedBy stopped_by;
} Convergence;

bool plot_convergence(const Convergence *convergence, const char *id, const Settings *settings,
                      const char *path, Error *error);

/* Of the solved buildings' mean temperatures. `source` is the result's name. */
bool plot_histogram(const Results *results, const char *source, const char *path, Error *error);

/* Every run of a lone file; of several files, the run with the most workers. */
bool plot_timeline(const Study *study, const char *path, Error *error);

/* Both schedules of the study's first machine. */
bool plot_speedup(const Study *study, const char *source, const char *path, Error *error);
