/* The thread that submits a plan solves it, so nothing is ever pending and nothing is shared. */
#include "kernels/cpu/solver.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/machine.h"
#include "common/model/runs.h"
#include "kernels/cpu/ceilings.h"
#include "kernels/cpu/reference.h"
#include "kernels/cpu/steady/steady.h"
#include "kernels/cpu/tuned.h"
#include "kernels/math/tally.h"

typedef struct {
    Solver base;
    Settings settings;
} CpuSolver;

static Solver *cpu_open(const Kernel *kernel, const SolverOptions *options, const SolverListener *listener,
                        Error *error) {
    (void)listener;
    CpuSolver *solver = malloc(sizeof *solver);
    if (!solver) {
        (void)fail_memory(error);
        return NULL;
    }
    *solver = (CpuSolver){.base = {.kernel = kernel,
                                   .threads = options->threads,
                                   .width = options->threads,
                                   .prefetch_depth = CPU_PREFETCH_DEPTH * options->threads},
                          .settings = options->settings};
    machine_processor(solver->base.model, sizeof solver->base.model);
    return &solver->base;
}

static bool solve_field(const CpuKernel *kernel, const Task *task) {
    if (task->settings->method == METHOD_STEADY)
        return steady_solve(task);
    return kernel ? tuned_solve(kernel, task) : reference_solve(task);
}

static bool take_statistics(const Task *task) {
    const Plan *plan = task->plan;
    const double scale = tally_scale(plan->magnitude);
    const size_t cols = (size_t)plan->cols;
    Tally tally = {0};
    for (size_t row = 0; row < (size_t)plan->rows; row++) {
        for (size_t at = row * cols; at < (row + 1) * cols; at++)
            if (plan->interior[at]) {
                tally_sums_add(&tally.sums, plan->field[at], scale);
                tally.counts[tally_bin(plan->field[at])]++;
            }
        if (!task_wanted(task))
            return false;
    }
    tally_finish(&tally, scale, task->answer);
    return true;
}

static Outcome cpu_submit(Solver *solver, Problem *problem, Error *error) {
    const Task task = {.plan = problem->plan,
                       .settings = &((const CpuSolver *)solver)->settings,
                       .cancel = &problem->cancel,
                       .answer = &problem->answer,
                       .error = error};
    problem->accepted = problem->began = clock_now();
    if (plan_expand(problem->plan, error) && solve_field(solver->kernel->variant, &task) &&
        take_statistics(&task))
        return OUTCOME_SOLVED;
    return cancel_is_set(&problem->cancel) ? OUTCOME_CANCELLED : OUTCOME_FAILED;
}

static bool cpu_has_room(Solver *solver) {
    (void)solver;
    return true;
}

/* No plan waits for a batch, and the sweeps watch their own cancel flag. */
static void nothing_to_do(Solver *solver) {
    (void)solver;
}

static Ceilings cpu_measure(Solver *solver) {
    const CpuKernel *kernel = solver->kernel->variant;
    return ceilings_measure(kernel ? kernel : &portable_kernel);
}

static void cpu_close(Solver *solver) {
    free(solver);
}

const SolverType cpu_solver = {.open = cpu_open,
                               .has_room = cpu_has_room,
                               .submit = cpu_submit,
                               .flush = nothing_to_do,
                               .cancel = nothing_to_do,
                               .measure = cpu_measure,
                               .close = cpu_close};
