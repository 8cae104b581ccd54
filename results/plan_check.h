/* Whether the plans in a source are those that a result's solved rows were made from. */
#pragma once

#include "common/model/source.h"
#include "results/agreement.h"
#include "results/results.h"

typedef struct {
    PlanMatch match;
    uint64_t stamp, location; /* the plan's, as a row has them, from before it was read */
} PlanVerdict;

/* Returns a verdict for each row, for the caller to free; a row that is not solved gets PLAN_SAME. A plan is
 * read only if its stamp or its location differs from the row's. A row without a hash goes by its stamp
 * alone. Warns of the plans that cannot be read. */
PlanVerdict *plan_check(const Results *results, const Source *source, Notify *notify, Error *error);
