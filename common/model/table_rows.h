/* The rows of the tables that an answer may carry, and their schemas. */
#pragma once

#include "common/model/column.h"
#include "common/model/scenarios.h"

/* A plan with more rooms than this fails its own row, if the table of rooms is wanted. */
enum { ROOM_LIMIT = 1 << 22 };

/* An edge joins a room's cell to a fixed neighbour. Its heat is the neighbour's temperature less the cell's.
 */
typedef struct {
    int32_t room; /* from 1, in the order of the rooms' first cells */
    int32_t cells;
    int32_t top, left, height, width; /* the box around it, from 0 */
    double mean_temp, min_temp, max_temp, pct_above_18, pct_below_15;
    int32_t edges[FIXED_KINDS];
    double heat[FIXED_KINDS]; /* in K */
} RoomRow;

/* One for each scenario, in their order. */
typedef struct {
    double walls[SCENARIO_KINDS];
    double mean_temp, std_temp, pct_above, pct_below;
} ScenarioRow;

/* One for each combination of cold wall and outside. */
typedef struct {
    double cold_wall, outside;
    double needed_warm_wall; /* infinite past NEEDED_LIMIT; minus infinity if any will do */
} NeededRow;

extern const Schema room_schema, scenario_schema, needed_schema;
