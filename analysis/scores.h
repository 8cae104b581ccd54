/* Scores from 0 to 1 on SHAREing's five topics, for one schedule on one machine. docs/report.md defines
 * them. NaN is "not measured". */
#pragma once

#include "analysis/study.h"

#define SCORE_GOOD 0.8
#define SCORE_FAIR 0.6

typedef enum { TOPIC_CORE, TOPIC_INTRA_NODE, TOPIC_INTER_NODE, TOPIC_GPU, TOPIC_IO, TOPIC_COUNT } Topic;

extern const char *const topic_titles[TOPIC_COUNT], *const topic_keys[TOPIC_COUNT];

typedef struct {
    double value;
    Sentence basis; /* the figures behind it, or what would measure it */
} Score;

/* "good", "fair" or "poor", as the value reads with two decimals. NULL if it is not measured. */
const char *score_grade(double value);

/* What one worker of a run reached, and could have. */
typedef struct {
    Ceilings ceilings;
    double flops; /* per second of solving */
    /* Operations per byte, counted and not measured: if every sweep reads and writes each cell, and if the
     * whole solve does so once. */
    double sweep_intensity, plan_intensity;
} Roofline;

/* Over the trial's workers on `device`. Without ceilings of its own, the trial takes those of another
 * that had such a worker on the same host. */
Roofline roofline_measure(const Study *study, const Trial *trial, Device device);

typedef struct {
    const Machine *machine;
    const Series *series;    /* may have no points, if no run was whole */
    const ScalingPoint *top; /* the run with the most workers */
    Score scores[TOPIC_COUNT];
    Roofline roofline; /* of the run with the fewest workers */
} Scorecard;

/* Appends a Scorecard for each schedule that ran on each machine, that of the machine's focus first. */
void scorecards_make(const Study *study, Buffer *scorecards);

/* Whether it is of its machine's focus run, which holds for one scorecard per machine. */
bool scorecard_is_focus(const Scorecard *scorecard);
