/* Splits a plan's interior into rooms: its 4-connected parts. No room reads a cell of another, so
 * each can run all of its sweeps alone, in cache or in registers. */
#pragma once

#include "common/buffer.h"
#include "kernels/cancel.h"
#include "kernels/spans.h"

typedef struct {
    const Span *spans; /* top to bottom, then left to right */
    int32_t span_count;
    int32_t top, left, rows, cols; /* the box around its cells, which may hold other rooms' too */
    int64_t cells;
} Room;

/* Zeroed is empty. Finding the rooms of another plan reuses the memory. */
typedef struct {
    Room *room; /* in the order of their first cells; callers may reorder them */
    int32_t count;
    Buffer rooms, spans, scratch;
    const CancelFlag *cancel; /* optional: finding, which is slow for millions of rooms, then fails soon */
} Rooms;

bool rooms_find(Rooms *rooms, const Plan *plan, Error *error);
void rooms_free(Rooms *rooms);

/* For a loop over a room's spans: asks for the cells of a later one. Rows are too far apart for the processor
 * to foresee them. */
static inline void room_prefetch(const Room *room, const Span *now, const double *field, ptrdiff_t cols) {
    enum { AHEAD = 3, LINE_CELLS = 8, MOST_CELLS = 256 };
    if (room->spans + room->span_count - now <= AHEAD)
        return;
    const Span span = now[AHEAD];
    for (int32_t col = span.begin; col < span.end && col < span.begin + MOST_CELLS; col += LINE_CELLS)
        __builtin_prefetch(field + span.row * cols + col);
    __builtin_prefetch(field + span.row * cols + span.end - 1);
}
