/* Assigns a plan's rooms to zones. */
#pragma once

#include "kernels/cpu/zone.h"

typedef struct {
    Zone *zone;
    int32_t count;
} Zones;

/* Splits the task's plan into zones at sweep 0. Call zones_close() whether or not it fails. */
bool zones_open(Zones *zones, const Task *task);
void zones_close(Zones *zones);

/* Does that to every zone, to several at once if the task has a team. */
bool zones_each(Zones zones, bool (*verb)(Zone *zone, const Task *task), const Task *task);

/* The same for zone_advance(), which zone_measure() follows if `measuring`. */
bool zones_advance(Zones zones, int64_t sweep, bool measuring, const Task *task);
