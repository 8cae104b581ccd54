/* The table of a building's statistics under each scenario. */
#pragma once

#include "kernels/tables/sorted_room.h"

bool scenario_table_make(Buffer *tables, const SortedRooms *rooms, const Scenarios *scenarios, Error *error);
