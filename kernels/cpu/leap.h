/* The leap method: n sweeps in about 7.5 √n steps, to within a known error. */
#pragma once

#include "kernels/cpu/zone.h"

/* False if the zone converges so soon that plain sweeps are as quick. Needs only its shape and decay. */
bool leap_pays(const Zone *zone);

/* Takes the zone's cells on to that sweep, and raises its error bound to match. */
bool leap_to(Zone *zone, int64_t sweep, const Task *task);

/* Falls back to plain sweeps if the error bound exceeds what the method promises, or leaves in doubt
 * on which side of 15 or 18 °C a cell lies. */
bool leap_confirm(Zone *zone, const Task *task);
