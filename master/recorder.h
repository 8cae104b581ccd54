/* Takes rows to the journal on threads of its own, so that the master never waits for the disk. One
 * writes; the other syncs, since a sync can take seconds and must not hold rows back. */
#pragma once

#include "results/output.h"

typedef struct Recorder Recorder;

/* The output has begun, and is the recorder's alone until it closes. */
Recorder *recorder_open(Output *output, Error *error);

/* Copies the row for `place`. It reaches the journal within some 10 ms, and the disk within a second. */
void recorder_add(Recorder *recorder, size_t place, const Row *row);

/* Whether a row could not be recorded; closing says why. */
bool recorder_failed(const Recorder *recorder);

/* Writes the rows that still wait, and frees the recorder. */
bool recorder_close(Recorder *recorder, Error *error);
