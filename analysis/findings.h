/* What holds a run back, and what to change, in sentences that follow from the figures. */
#pragma once

#include "analysis/study.h"
#include "analysis/texts.h"

/* A run's worker time is cut down by four factors, each from 0 to 1 or so. Their product is the share of it
 * that the run on the fewest workers would have spent solving. */
typedef enum {
    FACTOR_IMBALANCE, /* load balance */
    FACTOR_MASTER,    /* communication efficiency */
    FACTOR_DISK,      /* the share of busy time that is solving, not loading */
    FACTOR_CORES,     /* solve time on the fewest workers over solve time here; NaN for a lone run */
    FACTOR_COUNT,
    FACTOR_NONE = FACTOR_COUNT,
} Factor;

/* Ends with "none". */
extern const char *const factor_names[FACTOR_COUNT + 1];

double point_factor(const Point *point, Factor factor);

/* The lowest factor, or FACTOR_NONE if each loses less than a tenth. */
Factor point_limit(const Point *point);

typedef struct {
    const char *kind;   /* for scripts: a factor's name, or another of those in docs/report.md */
    const Point *point; /* the run that it is about */
    Sentence headline, evidence, advice; /* the last may be empty */
} Finding;

/* Appends Findings to `findings`, the weightiest first. There is at least one. */
void findings_make(const Study *study, Buffer *findings);
