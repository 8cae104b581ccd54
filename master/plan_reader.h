/* Threads that read plans into shipments, so that the master never waits for the disk. One thread makes all
 * of these calls, and none waits: a reader that is stuck in a file is left behind. */
#pragma once

#include "common/event.h"
#include "common/model/source.h"

typedef struct PlanReader PlanReader;
typedef struct PlanRead PlanRead;

/* A plan of more cells than this is large. A small one takes at most 9 MB, loaded or packed. */
enum { SMALL_PLAN_CELLS = 1 << 20 };

typedef enum {
    READ_UNDER_WAY,
    READ_DONE,
    READ_TOO_LARGE, /* and so it was not read */
} ReadState;

/* The reader signals `news` whenever a read ends, until it is closed. */
PlanReader *plan_reader_open(Source *source, Event *news, Error *error);

/* Starts at once, on a new thread if none is idle, to append the shipment of `id` to `bytes`, which it takes
 * over. NULL, having taken nothing, if there is no memory or no thread. */
PlanRead *plan_reader_start(PlanReader *reader, const char *id, bool may_be_large, Buffer *bytes);

ReadState plan_read_state(const PlanRead *read);

/* Gives the bytes back, once the read is no longer under way. */
Buffer plan_read_take(PlanRead *read);

/* At any time. NULL is fine. */
void plan_read_release(PlanRead *read);
void plan_reader_close(PlanReader *reader);
