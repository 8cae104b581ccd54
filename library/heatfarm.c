/* A loader pool whose plans come from the caller's memory. */
#include "library/heatfarm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/event.h"
#include "common/model/packed.h"
#include "common/text.h"
#include "common/version.h"
#include "kernels/pool.h"
#include "library/arguments.h"

#define PLAN_NAME "the plan"

struct heatfarm_solver {
    Pool *pool;
    Settings settings;
    pthread_mutex_t lock; /* guards all below, and what each request says of its end */
    pthread_cond_t changed;
    List ended;       /* submitted requests that wait to be collected */
    size_t in_flight; /* submitted, and not yet collected */
};

typedef struct {
    Request request;
    heatfarm_solver *solver;
    heatfarm_plan plan;
    bool awaited; /* by heatfarm_solve(), so it is not to be collected */

    Link link;
    bool has_ended;
    heatfarm_status status;
    heatfarm_error error;
} ArrayRequest;

static ArrayRequest *array_of(Request *request) {
    return CONTAINER_OF(request, ArrayRequest, request);
}

/* Returns `status`, for `return`. */
static heatfarm_status report(heatfarm_status status, const char *text, heatfarm_error *error) {
    if (error && status != HEATFARM_OK)
        text_copy(error->message, sizeof error->message, text);
    return status;
}

static heatfarm_status status_of(const Error *cause, heatfarm_status otherwise) {
    const bool memory =
        cause->code == ERROR_MEMORY || cause->code == ERROR_GPU_MEMORY || cause->code == ERROR_GPU_FULL;
    return memory ? HEATFARM_NO_MEMORY : otherwise;
}

static int64_t grid_cells(Request *request) {
    const heatfarm_plan *plan = &array_of(request)->plan;
    int rows = plan->rows, cols = plan->cols;
    if (plan->packed && !packed_shape(plan->packed, plan->packed_size, &rows, &cols))
        return 0;
    const int64_t cells = (int64_t)rows * cols;
    return cells > 0 && cells <= PLAN_CELL_LIMIT ? cells : 0;
}

static bool copy_arrays(Plan *plan, const heatfarm_plan *given, Error *error) {
    if (!plan_resize(plan, given->rows, given->cols, error))
        return false;
    const size_t cells = (size_t)plan->rows * (size_t)plan->cols;
    memcpy(plan->field, given->domain, cells * sizeof *plan->field);
    uint8_t *restrict interior = plan->interior;
    const uint8_t *restrict mask = given->interior;
    for (size_t at = 0; at < cells; at++)
        interior[at] = mask[at] != 0;
    plan_find_runs(plan);
    return true;
}

static bool decode(Plan *plan, const heatfarm_plan *given, Error *error) {
    return packed_decode(plan, given->packed, given->packed_size, PLAN_NAME, error) &&
           (!given->field || (plan->rows == given->rows && plan->cols == given->cols) ||
            fail(error,
                 "the packed plan is %d × %d, but its field is %d × %d. Ask heatfarm_packed_shape() first.",
                 plan->rows, plan->cols, given->rows, given->cols));
}

static bool load(Request *request, Plan *plan, Error *error) {
    const ArrayRequest *array = array_of(request);
    return (array->plan.packed ? decode : copy_arrays)(plan, &array->plan, error) &&
           plan_prepare(plan, &array->solver->settings, PLAN_NAME, PLAN_NAME, error);
}

static bool store(Request *request, const Plan *plan, Error *error) {
    (void)error;
    memcpy(array_of(request)->plan.field, plan->field,
           (size_t)plan->rows * (size_t)plan->cols * sizeof *plan->field);
    return true;
}

static void finish(Request *request, Outcome outcome, const Error *cause) {
    ArrayRequest *array = array_of(request);
    heatfarm_solver *solver = array->solver;
    pthread_mutex_lock(&solver->lock);
    if (outcome == OUTCOME_CANCELLED)
        array->status = report(HEATFARM_CANCELLED, "the plan was cancelled.", &array->error);
    else if (outcome == OUTCOME_BROKEN)
        array->status = report(HEATFARM_DEVICE_ERROR, cause->message, &array->error);
    else if (outcome == OUTCOME_FAILED)
        array->status = report(status_of(cause, HEATFARM_BAD_PLAN), cause->message, &array->error);
    array->has_ended = true;
    if (!array->awaited)
        list_append(&solver->ended, &array->link);
    pthread_cond_broadcast(&solver->changed);
    pthread_mutex_unlock(&solver->lock);
}

static const RequestType array_type = {
    .grid_cells = grid_cells, .load = load, .store = store, .finish = finish};

/* `array` is zeroed, but for `awaited`. */
static heatfarm_status start(heatfarm_solver *solver, const heatfarm_plan *plan, ArrayRequest *array,
                             heatfarm_error *error) {
    Error cause;
    if (!arguments_read_plan(plan, &array->plan, &cause))
        return report(HEATFARM_BAD_ARGUMENT, cause.message, error);
    array->solver = solver;
    array->request.type = &array_type;
    array->request.problem.wants_field = array->plan.field != NULL;
    if (!pool_submit(solver->pool, &array->request, &cause))
        return report(status_of(&cause, HEATFARM_UNAVAILABLE), cause.message, error);
    return HEATFARM_OK;
}

static heatfarm_status deliver(const ArrayRequest *array, heatfarm_answer *given, heatfarm_error *error) {
    const Answer unsolved = {.mean_temp = NAN, .std_temp = NAN, .pct_above_18 = NAN, .pct_below_15 = NAN};
    const Answer *found = array->status == HEATFARM_OK ? &array->request.problem.answer : &unsolved;
    const heatfarm_answer answer = {.tag = array->plan.tag,
                                    .mean_temp = found->mean_temp,
                                    .std_temp = found->std_temp,
                                    .pct_above_18 = found->pct_above_18,
                                    .pct_below_15 = found->pct_below_15,
                                    .sweeps = found->sweeps,
                                    .cells = found->cells,
                                    .updates = found->updates,
                                    .fallbacks = found->fallbacks,
                                    .stopped_by = found->stopped_by};
    arguments_write(given, &answer, sizeof answer);
    return report(array->status, array->error.message, error);
}

static bool has_solver(const heatfarm_solver *solver, Error *cause) {
    return solver || fail(cause, "the solver is NULL. Check what heatfarm_open() returned.");
}

static bool can_answer(const heatfarm_solver *solver, const heatfarm_answer *answer, Error *cause) {
    return has_solver(solver, cause) &&
           arguments_check_size(answer, FIRST_ANSWER_SIZE, "heatfarm_answer", cause);
}

const char *heatfarm_version(void) {
    return HEATFARM_VERSION;
}

heatfarm_status heatfarm_open(const heatfarm_options *options, heatfarm_solver **solver,
                              heatfarm_error *error) {
    if (!solver)
        return report(HEATFARM_BAD_ARGUMENT, "the place for the solver is NULL.", error);
    *solver = NULL;
    const Kernel *kernel;
    SolverOptions chosen;
    Error cause;
    const heatfarm_status status = arguments_read_options(options, &kernel, &chosen, &cause);
    if (status != HEATFARM_OK)
        return report(status, cause.message, error);
    heatfarm_solver *opened = malloc(sizeof *opened);
    Pool *pool = opened || fail_memory(&cause) ? pool_open(kernel, &chosen, &cause) : NULL;
    if (!pool) {
        free(opened);
        return report(status_of(&cause, HEATFARM_UNAVAILABLE), cause.message, error);
    }
    *opened = (heatfarm_solver){.pool = pool, .settings = chosen.settings};
    pthread_mutex_init(&opened->lock, NULL);
    condition_init(&opened->changed);
    *solver = opened;
    return HEATFARM_OK;
}

heatfarm_status heatfarm_describe(const heatfarm_solver *solver, heatfarm_info *info, heatfarm_error *error) {
    Error cause;
    if (!has_solver(solver, &cause) || !arguments_check_size(info, FIRST_INFO_SIZE, "heatfarm_info", &cause))
        return report(HEATFARM_BAD_ARGUMENT, cause.message, error);
    const Solver *core = pool_solver(solver->pool);
    const heatfarm_info ours = {.kernel = core->kernel->name,
                                .model = core->model,
                                .device = core->kernel->device == DEVICE_CUDA ? HEATFARM_DEVICE_CUDA
                                                                              : HEATFARM_DEVICE_CPU,
                                .depth = core->prefetch_depth};
    arguments_write(info, &ours, sizeof ours);
    return HEATFARM_OK;
}

heatfarm_status heatfarm_packed_shape(const void *packed, size_t packed_size, int32_t *rows, int32_t *cols,
                                      heatfarm_error *error) {
    if (!packed || !rows || !cols)
        return report(HEATFARM_BAD_ARGUMENT, "the bytes, or a place for the shape, is NULL.", error);
    return report(packed_shape(packed, packed_size, rows, cols) ? HEATFARM_OK : HEATFARM_BAD_PLAN,
                  "these bytes are no packed plan, or a newer one. Pack the plans again.", error);
}

heatfarm_status heatfarm_solve(heatfarm_solver *solver, const heatfarm_plan *plan, heatfarm_answer *answer,
                               heatfarm_error *error) {
    Error cause;
    if (!can_answer(solver, answer, &cause))
        return report(HEATFARM_BAD_ARGUMENT, cause.message, error);
    ArrayRequest array = {.awaited = true};
    const heatfarm_status status = start(solver, plan, &array, error);
    if (status != HEATFARM_OK)
        return status;
    pthread_mutex_lock(&solver->lock);
    while (!array.has_ended)
        pthread_cond_wait(&solver->changed, &solver->lock);
    pthread_mutex_unlock(&solver->lock);
    return deliver(&array, answer, error);
}

/* A collector that waits for a plan which another has taken must learn that none is left. */
static void leave_flight(heatfarm_solver *solver) {
    if (--solver->in_flight == 0)
        pthread_cond_broadcast(&solver->changed);
}

heatfarm_status heatfarm_submit(heatfarm_solver *solver, const heatfarm_plan *plan, heatfarm_error *error) {
    Error cause;
    if (!has_solver(solver, &cause))
        return report(HEATFARM_BAD_ARGUMENT, cause.message, error);
    ArrayRequest *array = calloc(1, sizeof *array);
    if (!array) {
        (void)fail_memory(&cause);
        return report(HEATFARM_NO_MEMORY, cause.message, error);
    }
    pthread_mutex_lock(&solver->lock);
    solver->in_flight++;
    pthread_mutex_unlock(&solver->lock);
    const heatfarm_status status = start(solver, plan, array, error);
    if (status != HEATFARM_OK) {
        free(array);
        pthread_mutex_lock(&solver->lock);
        leave_flight(solver);
        pthread_mutex_unlock(&solver->lock);
    }
    return status;
}

heatfarm_status heatfarm_collect(heatfarm_solver *solver, double seconds, heatfarm_answer *answer,
                                 heatfarm_error *error) {
    Error cause;
    if (!can_answer(solver, answer, &cause))
        return report(HEATFARM_BAD_ARGUMENT, cause.message, error);
    const double deadline = seconds < 0 ? INFINITY : clock_now() + seconds;
    pthread_mutex_lock(&solver->lock);
    while (!solver->ended.first && solver->in_flight > 0 &&
           condition_wait_until(&solver->changed, &solver->lock, deadline))
        continue;
    Link *link = list_pop(&solver->ended);
    const bool empty = solver->in_flight == 0;
    if (link)
        leave_flight(solver);
    pthread_mutex_unlock(&solver->lock);
    if (!link)
        return empty ? report(HEATFARM_EMPTY, "no plan is in flight.", error)
                     : report(HEATFARM_NOT_READY, "no plan has ended yet.", error);
    ArrayRequest *array = CONTAINER_OF(link, ArrayRequest, link);
    const heatfarm_status status = deliver(array, answer, error);
    free(array);
    return status;
}

void heatfarm_cancel(heatfarm_solver *solver) {
    if (solver)
        pool_cancel(solver->pool);
}

void heatfarm_close(heatfarm_solver *solver) {
    if (!solver)
        return;
    pool_close(solver->pool, INFINITY);
    for (Link *link; (link = list_pop(&solver->ended));)
        free(CONTAINER_OF(link, ArrayRequest, link));
    pthread_cond_destroy(&solver->changed);
    pthread_mutex_destroy(&solver->lock);
    free(solver);
}
