#include "worker/outcome.h"

#include <stdlib.h>
#include <string.h>

bool tasks_push(TaskQueue *queue, uint32_t number, const char *id) {
    const size_t id_bytes = strlen(id) + 1;
    Task *task = malloc(sizeof *task + id_bytes);
    if (!task)
        return false;
    *task = (Task){.previous = queue->last, .number = number};
    memcpy(task->id, id, id_bytes);
    *(queue->last ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    return true;
}

Task *tasks_pop(TaskQueue *queue) {
    Task *task = queue->first;
    if (task) {
        queue->first = task->next;
        *(queue->first ? &queue->first->previous : &queue->last) = NULL;
    }
    return task;
}

size_t tasks_recall(TaskQueue *queue, uint32_t *numbers, size_t most) {
    size_t count = 0;
    for (; count < most && queue->last; count++) {
        Task *task = queue->last;
        queue->last = task->previous;
        numbers[count] = task->number;
        free(task);
    }
    *(queue->last ? &queue->last->next : &queue->first) = NULL;
    return count;
}

void tasks_clear(TaskQueue *queue) {
    while (queue->first)
        free(tasks_pop(queue));
}

bool outcomes_push(OutcomeQueue *queue, uint32_t task, const Row *row) {
    const size_t id_bytes = strlen(row->id) + 1, error_bytes = strlen(row->error) + 1;
    Outcome *outcome = malloc(sizeof *outcome + id_bytes + error_bytes);
    if (!outcome)
        return false;
    *outcome = (Outcome){.task = task, .row = *row};
    outcome->row.id = memcpy(outcome->text, row->id, id_bytes);
    outcome->row.error = memcpy(outcome->text + id_bytes, row->error, error_bytes);
    *(queue->last ? &queue->last->next : &queue->first) = outcome;
    queue->last = outcome;
    return true;
}

Outcome *outcomes_take(OutcomeQueue *queue) {
    Outcome *list = queue->first;
    *queue = (OutcomeQueue){0};
    return list;
}

void outcomes_free(Outcome *list) {
    while (list) {
        Outcome *next = list->next;
        free(list);
        list = next;
    }
}
