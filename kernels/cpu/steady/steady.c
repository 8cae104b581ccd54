#include "kernels/cpu/steady/steady.h"

#include <stdlib.h>

#include "common/headroom.h"
#include "kernels/cpu/steady/room.h"
#include "kernels/cpu/team.h"

enum {
    NARROW_PLAN = 64, /* columns. Blocks are 16 wide, so a tall plan with fewer would be much padding */
    LARGE_ROOM = 512, /* cells */
    SMALL_ROOMS_PER_ITEM = 16,
};

typedef struct {
    PlanView view;
    Rooms rooms;
    int32_t large; /* rooms, which come first and are an item each */
    _Atomic int64_t sweeps, updates;
    _Atomic bool unproven;
} RoomLoop;

/* Finds the rooms of the plan, or of its transpose, whose mask is then left in `transposed` to be freed. */
static bool find_rooms(RoomLoop *loop, uint8_t **transposed, const Task *task) {
    const Plan *plan = task->plan;
    const ptrdiff_t rows = plan->rows, cols = plan->cols;
    if (cols >= NARROW_PLAN || rows <= cols) {
        loop->view = (PlanView){plan->rows, plan->cols, plan->interior, plan->field, cols, 1};
        return rooms_find(&loop->rooms, plan, task->error);
    }
    uint8_t *mask = headroom_allows((size_t)(rows * cols)) ? malloc((size_t)(rows * cols)) : NULL;
    if (!mask)
        return fail_memory(task->error);
    *transposed = mask;
    for (ptrdiff_t row = 0; row < rows && task_wanted(task); row++)
        for (ptrdiff_t col = 0; col < cols; col++)
            mask[col * rows + row] = plan->interior[row * cols + col];
    loop->view = (PlanView){plan->cols, plan->rows, mask, plan->field, 1, cols};
    return task_wanted(task) &&
           rooms_find(&loop->rooms, &(Plan){.rows = plan->cols, .cols = plan->rows, .interior = mask},
                      task->error);
}

static int largest_first(const void *one, const void *other) {
    const int64_t a = ((const Room *)one)->cells, b = ((const Room *)other)->cells;
    return (a < b) - (a > b);
}

/* Threads end together if the last items are short. Returns the count of large rooms. */
static int32_t order_rooms(const Rooms *rooms) {
    int32_t large = 0;
    for (int32_t k = 0; k < rooms->count; k++)
        if (rooms->room[k].cells >= LARGE_ROOM) {
            const Room room = rooms->room[k];
            rooms->room[k] = rooms->room[large];
            rooms->room[large++] = room;
        }
    qsort(rooms->room, (size_t)large, sizeof *rooms->room, largest_first);
    return large;
}

static int64_t first_room(const RoomLoop *loop, int32_t item) {
    return item <= loop->large ? item : loop->large + (int64_t)(item - loop->large) * SMALL_ROOMS_PER_ITEM;
}

static bool solve_rooms(void *context, int32_t item, const Task *task) {
    RoomLoop *loop = context;
    for (int64_t k = first_room(loop, item); k < first_room(loop, item + 1) && k < loop->rooms.count; k++) {
        const Room *room = &loop->rooms.room[k];
        RoomOutcome outcome;
        if (!room_solve(&loop->view, room, &outcome, task))
            return false;
        for (int64_t most = loop->sweeps; most < outcome.iterations;)
            atomic_compare_exchange_weak(&loop->sweeps, &most, outcome.iterations);
        loop->updates += outcome.iterations * room->cells;
        if (!outcome.proven)
            loop->unproven = true;
    }
    return true;
}

bool steady_solve(const Task *task) {
    RoomLoop loop = {.rooms.cancel = task->cancel};
    uint8_t *transposed = NULL;
    bool ok = find_rooms(&loop, &transposed, task);
    if (ok) {
        loop.large = order_rooms(&loop.rooms);
        const int32_t small = loop.rooms.count - loop.large;
        ok = team_share(task, loop.large + (small + SMALL_ROOMS_PER_ITEM - 1) / SMALL_ROOMS_PER_ITEM,
                        solve_rooms, &loop);
    }
    task->answer->sweeps = loop.sweeps;
    task->answer->updates = loop.updates;
    task->answer->stopped_by = loop.unproven ? STOPPED_CAP : STOPPED_TOLERANCE;
    rooms_free(&loop.rooms);
    free(transposed);
    return ok;
}
