/* The two queues of a solver: tasks that wait, and outcomes that wait to be collected. Zeroed is
 * empty. Neither has a lock of its own. */
#pragma once

#include "worker/solver.h"

typedef struct Task {
    struct Task *next, *previous;
    uint32_t number;
    char id[];
} Task;

typedef struct {
    Task *first, *last;
} TaskQueue;

/* Fails only for lack of memory. */
bool tasks_push(TaskQueue *queue, uint32_t number, const char *id);

/* The oldest task, for the caller to free(); NULL if there is none. */
Task *tasks_pop(TaskQueue *queue);

/* Removes up to `most` of the newest, and lists their numbers, newest first. Returns how many. */
size_t tasks_recall(TaskQueue *queue, uint32_t *numbers, size_t most);
void tasks_clear(TaskQueue *queue);

typedef struct {
    Outcome *first, *last;
} OutcomeQueue;

/* Appends a copy of the row and its strings. Fails only for lack of memory. */
bool outcomes_push(OutcomeQueue *queue, uint32_t task, const Row *row);

/* Empties the queue into a list for the caller. */
Outcome *outcomes_take(OutcomeQueue *queue);
void outcomes_free(Outcome *list);
