/* The table of the lowest warm-wall temperatures that make a building comfortable. */
#pragma once

#include "kernels/tables/sorted_room.h"

bool needed_table_make(Buffer *tables, const SortedRooms *rooms, const Scenarios *scenarios, Error *error);
