/* Gaps in a plan's walls, through which its rooms lose heat to 0 °C. */
#pragma once

#include "common/model/plan.h"

/* Whether an interior cell lies beside a fixed cell that holds OUTSIDE. A room that is drawn up to the grid's
 * border is open on purpose, and does not count. */
bool gaps_exist(const Plan *plan);
