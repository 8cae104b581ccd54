/* Finds the sizes of a run's last buildings, so that the scheduler can leave the small ones for the end.
 * It reads on a thread of its own: the master never waits for it, and a run is right without it. */
#pragma once

#include "common/model/source.h"

typedef struct SizeProbe SizeProbe;

/* Copies the IDs. NULL if it cannot start. */
SizeProbe *size_probe_start(Source *source, const char *const *ids, size_t count);

/* The interior cells of each ID, or NULL until all are known. They last until the probe is released. */
const int64_t *size_probe_sizes(const SizeProbe *probe);

/* Does not wait, since the thread may be stuck in a file. NULL is fine. */
void size_probe_release(SizeProbe *probe);
