/* One room as a stack of ever coarser grids, its levels, and the multigrid cycle over them. */
#pragma once

#include <stddef.h>

#include "kernels/cpu/task.h"
#include "kernels/rooms.h"

/* A level's arrays cover the room's box and a ring around it, and hold 0 wherever the room is not.
 * Only its spans are ever visited, so a ring or a diagonal costs its cells, not its box. */
typedef struct {
    const Task *task;
    const Span *begin, *end; /* rows and columns count from the box's corner */
    ptrdiff_t pitch;
    double *heat;     /* put into each cell: the right-hand side */
    double *response; /* the temperatures that this heat causes, approximately */
    /* Conductances to the next column and row, and 1 over the sum of all of a cell's, walls included.
     * NULL on the finest level, where they are 1, 1 and 1/4. */
    double *east, *south, *inverse;
} Level;

enum { LEVEL_LIMIT = 30 }; /* halving a side of PLAN_CELL_LIMIT cells down to one */

typedef struct {
    Level level[LEVEL_LIMIT]; /* the finest first */
    int count;
    double *correction, *direction; /* for the caller, laid out as the finest level */
    double *memory;                 /* all 0 between rooms */
    Span *spans;
} Levels;

/* Loops over a level's spans end early when the task is cancelled, leaving nonsense in the arrays. */
static inline bool level_visits(const Level *level, const Span *span) {
    return span < level->end && task_wanted(level->task);
}

/* Where the span's row begins in each array. */
static inline ptrdiff_t level_row(const Level *level, const Span *span) {
    return span->row * level->pitch;
}

static inline double level_neighbours(const double *cell, ptrdiff_t pitch) {
    return (cell[-1] + cell[1]) + (cell[-pitch] + cell[pitch]);
}

void level_clear(const Level *level, double *array);

/* Allocates enough for any one of the rooms. levels_close() is due even if it fails. */
bool levels_open(Levels *levels, const Rooms *rooms, Error *error);
void levels_close(Levels *levels);

/* Builds the room's levels, and wipes them for the next room. */
void levels_enter(Levels *levels, const Room *room, const Task *task);
void levels_leave(Levels *levels);

/* Sets the finest level's `response` from its `heat`, by a symmetric positive definite linear map. */
void levels_cycle(const Levels *levels);
