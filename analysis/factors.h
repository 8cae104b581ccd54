/* The causes of lost time in a run, and which of them limits it. */
#pragma once

#include "analysis/scaling.h"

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

double point_factor(const ScalingPoint *point, Factor factor);

/* The lowest factor, or FACTOR_NONE if each loses less than a tenth. */
Factor point_limit(const ScalingPoint *point);

/* The same among the factors that are not in the bit set `skipped`. */
Factor point_lowest_factor(const ScalingPoint *point, unsigned skipped);
