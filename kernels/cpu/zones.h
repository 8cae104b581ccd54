/* Assigns a plan's rooms to zones. */
#pragma once

#include "kernels/cpu/zone.h"

typedef struct {
    Zone *zone; /* the slowest to converge first, by a guess */
    int32_t count;
} Zones;

/* Splits the task's plan into zones at sweep 0. Call zones_close() whether or not it fails. */
bool zones_open(Zones *zones, const CpuKernel *kernel, const Task *task);
void zones_close(Zones *zones);
