/* A solver that is one thread with a CPU kernel.
 *
 * A thread that is stuck in a file cannot be interrupted, so cancelling never waits for one: the
 * thread is dismissed, and the next task hires another. A dismissed thread leaves as soon as it can,
 * and whoever leaves last, thread or owner, frees the solver. */
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/machine.h"
#include "common/text.h"
#include "plans/fields.h"
#include "worker/outcome.h"

typedef struct {
    struct CpuSolver *solver;
    pthread_t thread;
    atomic_bool dismissed;
    bool busy;
} Hand;

typedef struct CpuSolver {
    Solver base;
    Job job;
    const Kernel *kernel;
    Event *bell;
    pthread_mutex_t lock; /* guards all below, and each hand's `busy` */
    pthread_cond_t wanted;
    Hand *hand;  /* NULL between dismissing one and hiring the next */
    int holders; /* the owner, and every thread that has not left */
    TaskQueue tasks;
    OutcomeQueue outcomes;
    bool broken;
    Error fault;
} CpuSolver;

/* Gives up one hold on the solver, and the lock. */
static void release(CpuSolver *solver) {
    const bool last = --solver->holders == 0;
    pthread_mutex_unlock(&solver->lock);
    if (!last)
        return;
    source_release(solver->job.source);
    outcomes_free(outcomes_take(&solver->outcomes));
    pthread_cond_destroy(&solver->wanted);
    pthread_mutex_destroy(&solver->lock);
    free(solver);
}

/* Fills in the row, solved or failed. Fails only if a field cannot be saved, which is no fault of
 * the plan's and would befall every other. */
static bool solve(const Hand *hand, Plan *plan, Row *row, Error *error) {
    const Job *job = &hand->solver->job;
    row->started = clock_now();
    row->input_stamp = source_stamp(job->source, row->id);
    const bool loaded = source_load(job->source, row->id, &job->settings, plan, error);
    row->load_seconds = clock_now() - row->started;

    Answer answer = {0};
    const bool solved =
        loaded && kernel_solve(hand->solver->kernel, plan, &job->settings, &hand->dismissed, &answer, error);
    row->status = solved ? STATUS_SOLVED : STATUS_FAILED;
    if (solved)
        row->answer = answer;
    else
        row->error = error->message;
    const bool wanted = solved && job->fields && !hand->dismissed;
    const bool saved = !wanted || field_save(plan, job->fields, row->id, error);
    row->finished = clock_now();
    row->solve_seconds = row->finished - row->started - row->load_seconds;
    return saved;
}

/* Does the oldest task. Called with the lock, which it lets go of meanwhile. */
static void do_task(Hand *hand, Plan *plan) {
    CpuSolver *solver = hand->solver;
    Task *task = tasks_pop(&solver->tasks);
    hand->busy = true;
    pthread_mutex_unlock(&solver->lock);
    Error error;
    Row row = row_pending(task->id, 0);
    const bool ok = solve(hand, plan, &row, &error);
    pthread_mutex_lock(&solver->lock);
    hand->busy = false;
    if (!hand->dismissed) {
        solver->broken =
            !ok || !(outcomes_push(&solver->outcomes, task->number, &row) || fail_memory(&error));
        if (solver->broken)
            solver->fault = error;
        /* The woken thread wants this lock at once. An idle hand is joined before its bell goes. */
        pthread_mutex_unlock(&solver->lock);
        event_signal(solver->bell);
        pthread_mutex_lock(&solver->lock);
    }
    free(task);
}

static void *work(void *argument) {
    Hand *hand = argument;
    CpuSolver *solver = hand->solver;
    Plan plan = {0};
    pthread_mutex_lock(&solver->lock);
    while (!hand->dismissed) {
        if (solver->tasks.first && !solver->broken)
            do_task(hand, &plan);
        else
            pthread_cond_wait(&solver->wanted, &solver->lock);
    }
    release(solver);
    plan_free(&plan);
    free(hand);
    return NULL;
}

/* Called with the lock. */
static bool hire(CpuSolver *solver) {
    Hand *hand = calloc(1, sizeof *hand);
    if (!hand)
        return false;
    hand->solver = solver;
    if (pthread_create(&hand->thread, NULL, work, hand) != 0) {
        free(hand);
        return false;
    }
    solver->hand = hand;
    solver->holders++;
    return true;
}

static bool cpu_submit(Solver *base, uint32_t task, const char *id) {
    CpuSolver *solver = (CpuSolver *)base;
    pthread_mutex_lock(&solver->lock);
    const bool ok = (solver->hand || hire(solver)) && tasks_push(&solver->tasks, task, id);
    pthread_mutex_unlock(&solver->lock);
    pthread_cond_signal(&solver->wanted);
    return ok;
}

static bool cpu_collect(Solver *base, Outcome **outcomes, Error *error) {
    CpuSolver *solver = (CpuSolver *)base;
    pthread_mutex_lock(&solver->lock);
    *outcomes = outcomes_take(&solver->outcomes);
    const bool broken = solver->broken;
    if (broken)
        *error = solver->fault;
    pthread_mutex_unlock(&solver->lock);
    return !broken;
}

static size_t cpu_recall(Solver *base, uint32_t *tasks, size_t most) {
    CpuSolver *solver = (CpuSolver *)base;
    pthread_mutex_lock(&solver->lock);
    const size_t count = tasks_recall(&solver->tasks, tasks, most);
    pthread_mutex_unlock(&solver->lock);
    return count;
}

/* Drops the queue and dismisses a busy hand. Called with the lock. */
static void drop_work(CpuSolver *solver) {
    tasks_clear(&solver->tasks);
    if (solver->hand && solver->hand->busy) {
        pthread_detach(solver->hand->thread);
        solver->hand->dismissed = true;
        solver->hand = NULL;
    }
}

static void cpu_cancel(Solver *base) {
    CpuSolver *solver = (CpuSolver *)base;
    pthread_mutex_lock(&solver->lock);
    drop_work(solver);
    pthread_mutex_unlock(&solver->lock);
}

static void cpu_close(Solver *base) {
    CpuSolver *solver = (CpuSolver *)base;
    pthread_mutex_lock(&solver->lock);
    drop_work(solver);
    if (!solver->hand) {
        release(solver);
        return;
    }
    const pthread_t idle = solver->hand->thread;
    solver->hand->dismissed = true;
    pthread_cond_signal(&solver->wanted);
    release(solver);
    pthread_join(idle, NULL);
}

Solver *cpu_solver_open(const Job *job, const Kernel *kernel, Event *bell, Error *error) {
    CpuSolver *solver = calloc(1, sizeof *solver);
    if (!solver) {
        (void)fail_memory(error);
        return NULL;
    }
    const WorkerInfo info = {
        .device = DEVICE_CPU, .ceilings = {NAN, NAN, NAN}, .width = 1, .prefetch_depth = CPU_PREFETCH_DEPTH};
    solver->base = (Solver){info, cpu_submit, cpu_collect, cpu_recall, cpu_cancel, cpu_close};
    text_copy(solver->base.info.kernel, sizeof info.kernel, kernel->name);
    machine_processor(solver->base.info.model, sizeof info.model);
    solver->job = *job;
    source_retain(job->source);
    solver->kernel = kernel;
    solver->bell = bell;
    solver->holders = 1;
    pthread_mutex_init(&solver->lock, NULL);
    pthread_cond_init(&solver->wanted, NULL);

    pthread_mutex_lock(&solver->lock);
    if (hire(solver)) {
        pthread_mutex_unlock(&solver->lock);
        return &solver->base;
    }
    release(solver);
    error_set(error, "cannot start a solver thread. Ask for fewer with --threads.");
    return NULL;
}
