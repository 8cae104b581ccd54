/* The three stop rules, for every tuned kernel and for both jacobi and leap. */
#pragma once

#include "kernels/cpu/zones.h"

/* Advances all zones to the sweep on which the reference kernel stops, and records it in the answer. */
bool stop_advance(Zones zones, const Task *task);
