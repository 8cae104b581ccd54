/* Finds the sizes of a run's last buildings, so that the scheduler can leave the small ones for the end.
 * It reads on a thread of its own: the master never waits for it, and a run is right without it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Scout Scout;

/* Copies the folder's name and the IDs. NULL if it cannot start. */
Scout *scout_send(const char *folder, const char *const *ids, size_t count);

/* The plan_size() of each ID, or NULL until all are known. They last until the scout is dismissed. */
const int64_t *scout_sizes(const Scout *scout);

/* Does not wait, since the thread may be stuck in a file. NULL is fine. */
void scout_dismiss(Scout *scout);
