/* Takes one room to its steady state, and proves the error. */
#pragma once

#include "kernels/cpu/task.h"
#include "kernels/rooms.h"

/* A plan's cells, perhaps seen with rows and columns exchanged. */
typedef struct {
    int32_t rows, cols;
    const uint8_t *interior; /* by rows, as seen */
    double *field;
    ptrdiff_t row_step, col_step; /* in `field` */
} PlanView;

typedef struct {
    int32_t iterations;
    bool proven; /* to be within the tolerance */
} RoomOutcome;

/* The room is one of the view's. Other threads may be solving the others. */
bool room_solve(const PlanView *view, const Room *room, RoomOutcome *outcome, const Task *task);
