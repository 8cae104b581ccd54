#include "common/model/table_rows.h"

static const Column room_columns[] = {
    {COLUMN("room", COLUMN_INT32, RoomRow, room)},
    {COLUMN("cells", COLUMN_INT32, RoomRow, cells)},
    {COLUMN("top", COLUMN_INT32, RoomRow, top)},
    {COLUMN("left", COLUMN_INT32, RoomRow, left)},
    {COLUMN("height", COLUMN_INT32, RoomRow, height)},
    {COLUMN("width", COLUMN_INT32, RoomRow, width)},
    {COLUMN("mean_temp", COLUMN_REAL, RoomRow, mean_temp), .unit = "degC"},
    {COLUMN("min_temp", COLUMN_REAL, RoomRow, min_temp), .unit = "degC"},
    {COLUMN("max_temp", COLUMN_REAL, RoomRow, max_temp), .unit = "degC"},
    {COLUMN("pct_above_18", COLUMN_REAL, RoomRow, pct_above_18), .unit = "percent"},
    {COLUMN("pct_below_15", COLUMN_REAL, RoomRow, pct_below_15), .unit = "percent"},
    {COLUMN("warm_edges", COLUMN_INT32, RoomRow, edges[FIXED_WARM])},
    {COLUMN("cold_edges", COLUMN_INT32, RoomRow, edges[FIXED_COLD])},
    {COLUMN("outside_edges", COLUMN_INT32, RoomRow, edges[FIXED_OUTSIDE])},
    {COLUMN("other_edges", COLUMN_INT32, RoomRow, edges[FIXED_OTHER])},
    {COLUMN("warm_heat", COLUMN_REAL, RoomRow, heat[FIXED_WARM]), .unit = "K"},
    {COLUMN("cold_heat", COLUMN_REAL, RoomRow, heat[FIXED_COLD]), .unit = "K"},
    {COLUMN("outside_heat", COLUMN_REAL, RoomRow, heat[FIXED_OUTSIDE]), .unit = "K"},
    {COLUMN("other_heat", COLUMN_REAL, RoomRow, heat[FIXED_OTHER]), .unit = "K"},
};

static const Column scenario_columns[] = {
    {COLUMN("warm_wall", COLUMN_REAL, ScenarioRow, walls[FIXED_WARM]), .unit = "degC"},
    {COLUMN("cold_wall", COLUMN_REAL, ScenarioRow, walls[FIXED_COLD]), .unit = "degC"},
    {COLUMN("outside", COLUMN_REAL, ScenarioRow, walls[FIXED_OUTSIDE]), .unit = "degC"},
    {COLUMN("mean_temp", COLUMN_REAL, ScenarioRow, mean_temp), .unit = "degC"},
    {COLUMN("std_temp", COLUMN_REAL, ScenarioRow, std_temp), .unit = "degC"},
    {COLUMN("pct_above", COLUMN_REAL, ScenarioRow, pct_above), .unit = "percent"},
    {COLUMN("pct_below", COLUMN_REAL, ScenarioRow, pct_below), .unit = "percent"},
};

static const Column needed_columns[] = {
    {COLUMN("cold_wall", COLUMN_REAL, NeededRow, cold_wall), .unit = "degC"},
    {COLUMN("outside", COLUMN_REAL, NeededRow, outside), .unit = "degC"},
    {COLUMN("needed_warm_wall", COLUMN_REAL, NeededRow, needed_warm_wall), .unit = "degC"},
};

const Schema room_schema = {SCHEMA("rooms", room_columns, RoomRow)};
const Schema scenario_schema = {SCHEMA("scenarios", scenario_columns, ScenarioRow)};
const Schema needed_schema = {SCHEMA("needed", needed_columns, NeededRow)};
