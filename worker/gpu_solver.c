/* A solver that is a GPU: its threads, which chore each takes, and the calls of solver.h. */
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "worker/gpu_pipeline.h"

enum {
    MOST_LOADERS = 32, /* more would only wait for the card */
    MOST_STUCK = 32,   /* threads that others may stand in for */
};

/* A thread that has waited this long for a file is taken to be stuck. */
#define STUCK_SECONDS 1.0

/* How long closing waits for threads that are not using the card. */
#define CLOSING_SECONDS 0.2

/* Gives up one hold on the solver, and the lock. */
static void release(Pipeline *pipeline) {
    const bool last = --pipeline->holders == 0;
    pthread_cond_broadcast(&pipeline->changed);
    pthread_mutex_unlock(&pipeline->lock);
    if (!last)
        return;
    source_release(pipeline->job.source);
    outcomes_free(outcomes_take(&pipeline->outcomes));
    pthread_cond_destroy(&pipeline->wanted);
    pthread_cond_destroy(&pipeline->changed);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
}

static void wait_until(Pipeline *pipeline, pthread_cond_t *condition, double time) {
    const struct timespec deadline = clock_timespec(isinf(time) ? 0 : time);
    if (isinf(time))
        pthread_cond_wait(condition, &pipeline->lock);
    else
        pthread_cond_timedwait(condition, &pipeline->lock, &deadline);
}

/* What the hands are doing. */
typedef struct {
    int doing[CHORE_SAVE + 1]; /* without those that are stuck */
    int stuck;
    uint64_t busy_streams; /* a bit each */
    double next_stuck;     /* the time at which one more would count as stuck */
} Census;

static Census take_census(const Pipeline *pipeline, double now) {
    Census census = {.next_stuck = INFINITY};
    for (const Hand *hand = pipeline->hands; hand; hand = hand->next) {
        const double stuck_from = hand->file_since + (hand->epoch == pipeline->epoch ? STUCK_SECONDS : 0);
        /* Those left behind by cancelling do not use up the stand-ins. */
        if (stuck_from <= now && (hand->epoch != pipeline->epoch || census.stuck++ < MOST_STUCK))
            continue;
        census.doing[hand->chore]++;
        if (hand->stream >= 0)
            census.busy_streams |= (uint64_t)1 << hand->stream;
        /* One that is not at its file yet may get there at any moment. */
        const double soonest = now + STUCK_SECONDS;
        if (hand->chore == CHORE_LOAD || hand->chore == CHORE_SAVE)
            census.next_stuck =
                fmin(census.next_stuck, stuck_from > now ? fmin(stuck_from, soonest) : soonest);
    }
    return census;
}

/* The most urgent chore that can start. If there is none, `until` says when to look again. */
static Chore choose_chore(const Pipeline *pipeline, const Census *census, double now, double *until) {
    const Batching *batching = &pipeline->batching;
    *until = INFINITY;
    if (pipeline->broken)
        return CHORE_NONE;
    *until = census->next_stuck;
    if (__builtin_popcountll(census->busy_streams) < batching->streams) {
        const bool more_coming =
            !pipeline->starved && (pipeline->tasks.first || census->doing[CHORE_LOAD] > 0);
        const double due = batching_due(batching, &pipeline->backlog, more_coming);
        if (due <= now)
            return CHORE_LAUNCH;
        *until = fmin(*until, due);
    }
    if (pipeline->solved.first && census->doing[CHORE_SAVE] < pipeline->loaders)
        return CHORE_SAVE;
    if (pipeline->tasks.first && census->doing[CHORE_LOAD] < pipeline->loaders && !pipeline->starved &&
        batching_wants_more(batching, &pipeline->backlog))
        return CHORE_LOAD;
    return CHORE_NONE;
}

static bool hire(Pipeline *pipeline);

static void do_chore(Hand *hand, Chore chore, const Census *census) {
    Pipeline *pipeline = hand->pipeline;
    hand->chore = chore;
    hand->epoch = pipeline->epoch;
    hand->stream = chore == CHORE_LAUNCH ? __builtin_ctzll(~census->busy_streams) : -1;
    /* Another must look for the next chore. If none can be hired, this one will when it is done. */
    if (census->doing[CHORE_NONE] > 1)
        pthread_cond_signal(&pipeline->wanted);
    else
        hire(pipeline);
    (chore == CHORE_LOAD ? chore_load : chore == CHORE_LAUNCH ? chore_launch : chore_save)(hand);
    hand->chore = CHORE_NONE;
    hand->stream = -1;
}

static void *work(void *argument) {
    Hand *hand = argument;
    Pipeline *pipeline = hand->pipeline;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->closing) {
        const double now = clock_now();
        const Census census = take_census(pipeline, now);
        double until;
        const Chore chore = choose_chore(pipeline, &census, now, &until);
        if (chore == CHORE_NONE)
            wait_until(pipeline, &pipeline->wanted, until);
        else
            do_chore(hand, chore, &census);
    }
    Hand **link = &pipeline->hands;
    while (*link != hand)
        link = &(*link)->next;
    *link = hand->next;
    plan_free(&hand->plan);
    image_free(&hand->image);
    free(hand);
    release(pipeline);
    return NULL;
}

/* Called with the lock. */
static bool hire(Pipeline *pipeline) {
    Hand *hand = malloc(sizeof *hand);
    if (!hand)
        return false;
    *hand = (Hand){pipeline->hands, pipeline, .stream = -1, .file_since = INFINITY};
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, hand) != 0) {
        free(hand);
        return false;
    }
    pthread_detach(thread);
    pipeline->hands = hand;
    pipeline->holders++;
    return true;
}

static bool gpu_submit(Solver *base, uint32_t task, const char *id) {
    Pipeline *pipeline = (Pipeline *)base;
    pthread_mutex_lock(&pipeline->lock);
    if (!pipeline->tasks.first)
        pthread_cond_signal(&pipeline->wanted);
    const bool ok = tasks_push(&pipeline->tasks, task, id);
    pthread_mutex_unlock(&pipeline->lock);
    return ok;
}

static bool gpu_collect(Solver *base, Outcome **outcomes, Error *error) {
    Pipeline *pipeline = (Pipeline *)base;
    pthread_mutex_lock(&pipeline->lock);
    *outcomes = outcomes_take(&pipeline->outcomes);
    const bool broken = pipeline->broken;
    if (broken)
        *error = pipeline->fault;
    pthread_mutex_unlock(&pipeline->lock);
    return !broken;
}

static size_t gpu_recall(Solver *base, uint32_t *tasks, size_t most) {
    Pipeline *pipeline = (Pipeline *)base;
    pthread_mutex_lock(&pipeline->lock);
    const size_t count = tasks_recall(&pipeline->tasks, tasks, most);
    pthread_cond_signal(&pipeline->wanted); /* a batch may have been waiting for these */
    pthread_mutex_unlock(&pipeline->lock);
    return count;
}

/* Called with the lock. */
static void drop_work(Pipeline *pipeline) {
    pipeline->gpu->set_epoch(pipeline->gpu, ++pipeline->epoch);
    tasks_clear(&pipeline->tasks);
    while (pipeline->waiting.first)
        line_append(&pipeline->solved, line_pop(&pipeline->waiting));
    pipeline->backlog = (Backlog){0};
    pthread_cond_broadcast(&pipeline->wanted);
    pthread_cond_broadcast(&pipeline->changed);
}

static void gpu_cancel(Solver *base) {
    Pipeline *pipeline = (Pipeline *)base;
    pthread_mutex_lock(&pipeline->lock);
    drop_work(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
}

static void gpu_close(Solver *base) {
    Pipeline *pipeline = (Pipeline *)base;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->closing = true;
    drop_work(pipeline);
    const double deadline = clock_now() + CLOSING_SECONDS;
    while (pipeline->holders > 1 && clock_now() < deadline)
        wait_until(pipeline, &pipeline->changed, deadline);
    while (pipeline->on_card > 0)
        wait_until(pipeline, &pipeline->changed, INFINITY);
    while (pipeline->solved.first)
        building_drop(pipeline, line_pop(&pipeline->solved));
    pipeline->gpu->close(pipeline->gpu);
    release(pipeline);
}

static void init_waiting(Pipeline *pipeline) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pipeline->wanted, &attributes);
    pthread_cond_init(&pipeline->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&pipeline->lock, NULL);
}

Solver *pipeline_open(Gpu *gpu, const Job *job, const Kernel *kernel, const GpuOptions *options, Event *bell,
                      Error *error) {
    Pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline) {
        gpu->close(gpu);
        (void)fail_memory(error);
        return NULL;
    }
    const Batching batching = batching_choose(job->batch, job->streams, gpu->blocks);
    WorkerInfo info = {.device = DEVICE_CUDA,
                       .ceilings = job->measure_ceilings ? gpu->ceilings(gpu) : (Ceilings){NAN, NAN, NAN},
                       .width = batching_width(&batching),
                       .prefetch_depth = batching_appetite(&batching, options->senders)};
    text_copy(info.kernel, sizeof info.kernel, kernel->name);
    text_copy(info.model, sizeof info.model, gpu->model);
    const Solver base = {info, gpu_submit, gpu_collect, gpu_recall, gpu_cancel, gpu_close};
    *pipeline = (Pipeline){base, *job, options->tiled, options->senders, batching, bell, gpu, .holders = 1};
    source_retain(job->source);
    init_waiting(pipeline);

    pthread_mutex_lock(&pipeline->lock);
    const bool hired = hire(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    if (hired)
        return &pipeline->base;
    gpu_close(&pipeline->base);
    error_set(error, "cannot start a thread to feed the GPU. Raise the limit on processes (ulimit -u).");
    return NULL;
}

Solver *gpu_solver_open(const Job *job, const Kernel *kernel, int ordinal, int loaders, Event *bell,
                        Error *error) {
    const Batching batching = batching_choose(job->batch, job->streams, 1);
    const GpuOptions options = {.settings = job->settings,
                                .tiled = strcmp(kernel->name, "cuda-simple") != 0,
                                .keep_fields = job->fields != NULL,
                                .streams = batching.streams,
                                .batch = batching.most,
                                .senders = loaders < MOST_LOADERS ? loaders : MOST_LOADERS};
    Gpu *gpu = gpu_open(ordinal, &options, error);
    return gpu ? pipeline_open(gpu, job, kernel, &options, bell, error) : NULL;
}
