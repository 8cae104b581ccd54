#include "master/replay.h"

#include <stdlib.h>

/* A worker finishing its oldest task. */
typedef struct {
    double time;
    int worker;
} TaskCompletion;

typedef struct {
    Schedule *schedule;
    const Cost *costs;
    size_t count;
    int64_t *sizes; /* of the tail's tasks */
    int workers;
    double now;
    TaskCompletion *heap; /* the earliest first; one for each busy worker */
    int busy;
    int *idle; /* a stack */
    int idle_count;
    /* The scheduler knows what each worker holds, but a worker's own queue decides what it gives back. */
    uint32_t *newest; /* by worker */
    uint32_t *before; /* by task: the one queued before it */
} Replay;

static bool earlier(TaskCompletion one, TaskCompletion other) {
    return one.time < other.time || (one.time == other.time && one.worker < other.worker);
}

static void push_event(Replay *replay, TaskCompletion event) {
    int at = replay->busy++;
    for (; at > 0 && earlier(event, replay->heap[(at - 1) / 2]); at = (at - 1) / 2)
        replay->heap[at] = replay->heap[(at - 1) / 2];
    replay->heap[at] = event;
}

static TaskCompletion pop_event(Replay *replay) {
    const TaskCompletion first = replay->heap[0], last = replay->heap[--replay->busy];
    int at = 0;
    for (int child = 1; child < replay->busy; at = child, child = 2 * at + 1) {
        child += child + 1 < replay->busy && earlier(replay->heap[child + 1], replay->heap[child]);
        if (!earlier(replay->heap[child], last))
            break;
        replay->heap[at] = replay->heap[child];
    }
    replay->heap[at] = last;
    return first;
}

static bool assign(Replay *replay, int worker) {
    uint32_t tasks[PIECE_LIMIT];
    const size_t count = schedule_take(replay->schedule, worker, tasks);
    for (size_t k = 0; k < count; k++) {
        replay->before[tasks[k]] = replay->newest[worker];
        replay->newest[worker] = tasks[k];
    }
    return count > 0;
}

/* Has the worker begin its oldest task, or go idle. */
static void start(Replay *replay, int worker) {
    const uint32_t task = schedule_oldest(replay->schedule, worker);
    if (task == NO_TASK)
        replay->idle[replay->idle_count++] = worker;
    else
        push_event(replay,
                   (TaskCompletion){.time = replay->now + replay->costs[task].seconds, .worker = worker});
}

static bool recall(Replay *replay) {
    size_t count;
    const int worker = schedule_recall(replay->schedule, &count);
    if (worker < 0)
        return false;
    uint32_t tasks[PIECE_LIMIT];
    for (size_t k = 0; k < count; k++) {
        tasks[k] = replay->newest[worker];
        replay->newest[worker] = replay->before[tasks[k]];
    }
    schedule_returned(replay->schedule, worker, tasks, count);
    return true;
}

static void assign_to_idle(Replay *replay) {
    while (replay->idle_count > 0) {
        const int worker = replay->idle[replay->idle_count - 1];
        if (assign(replay, worker)) {
            replay->idle_count--;
            start(replay, worker);
        } else if (!recall(replay)) {
            return;
        }
    }
}

static void report_sizes(Replay *replay) {
    const size_t tail = schedule_tail(replay->schedule);
    for (size_t k = 0; k < tail; k++)
        replay->sizes[k] = replay->costs[replay->count - tail + k].cells;
    schedule_sizes(replay->schedule, replay->sizes);
}

static void simulate(Replay *replay) {
    for (int worker = 0; worker < replay->workers; worker++)
        assign(replay, worker);
    for (int worker = 0; worker < replay->workers; worker++) {
        assign(replay, worker);
        start(replay, worker);
    }
    report_sizes(replay);
    while (replay->busy > 0) {
        const TaskCompletion event = pop_event(replay);
        const uint32_t task = schedule_oldest(replay->schedule, event.worker);
        replay->now = event.time;
        schedule_done(replay->schedule, event.worker, task, replay->costs[task].seconds);
        while (assign(replay, event.worker))
            continue;
        start(replay, event.worker);
        assign_to_idle(replay);
    }
}

bool replay(ScheduleKind kind, const Cost *costs, size_t count, int workers, double *wall, Error *error) {
    const size_t worker_count = (size_t)workers;
    WorkerInfo *infos = calloc(worker_count, sizeof *infos);
    for (size_t k = 0; infos && k < worker_count; k++)
        infos[k] = (WorkerInfo){.width = 1, .prefetch_depth = CPU_PREFETCH_DEPTH};
    Replay state = {
        .schedule = infos ? schedule_create(kind, count, infos, workers) : NULL,
        .costs = costs,
        .count = count,
        .workers = workers,
        .heap = calloc(worker_count, sizeof(TaskCompletion)),
        .idle = calloc(worker_count, sizeof(int)),
        .newest = calloc(worker_count, sizeof(uint32_t)),
        .before = calloc(count + 1, sizeof(uint32_t)),
    };
    state.sizes = state.schedule ? calloc(schedule_tail(state.schedule) + 1, sizeof(int64_t)) : NULL;
    const bool ok = state.sizes && state.heap && state.idle && state.newest && state.before;
    if (ok)
        simulate(&state);
    *wall = state.now;
    schedule_free(state.schedule);
    free(state.sizes);
    free(state.heap);
    free(state.idle);
    free(state.newest);
    free(state.before);
    free(infos);
    return ok || fail_memory(error);
}
