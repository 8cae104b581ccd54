/* The solver's verbs, against a thread that is working or stuck in a file. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "common/clock.h"
#include "plans/folder.h"
#include "plans/npy/npy.h"
#include "worker/outcome.h"

typedef struct {
    Job job;
    Event bell;
    Solver *solver;
} Bench;

static const char *const FILES[] = {"a_domain.npy", "a_interior.npy", "pipe_domain.npy", "pipe_interior.npy"};

static void write_plans(void) {
    const double domain[] = {25, 0, 5};
    const uint8_t interior[] = {0, 1, 0};
    const int files[] = {creat(FILES[0], 0600), creat(FILES[1], 0600)};
    CHECK(npy_write_doubles(files[0], domain, 1, 3) && npy_write_mask(files[1], interior, 1, 3));
    CHECK(close(files[0]) == 0 && close(files[1]) == 0);
    CHECK(mkfifo(FILES[2], 0600) == 0 && link(FILES[1], FILES[3]) == 0);
}

static Solver *open_solver(Bench *bench) {
    bench->job = (Job){.source = folder_open(".", PIPES_READ, &(Error){""}),
                       .settings = settings_default(METHOD_JACOBI, STOP_CHANGE)};
    event_init(&bench->bell);
    Error error;
    bench->solver = cpu_solver_open(&bench->job, kernel_named("portable"), &bench->bell, &error);
    CHECK_OK(bench->solver, error);
    return bench->solver;
}

static void close_solver(Bench *bench) {
    bench->solver->close(bench->solver);
    source_release(bench->job.source);
    event_destroy(&bench->bell);
}

/* Collects the tasks from `first` to `last`, which must come in that order. Task 3 has no plan. */
static void expect(Bench *bench, uint32_t first, uint32_t last) {
    while (first <= last) {
        CHECK(event_wait(&bench->bell, 300));
        Outcome *outcomes;
        Error error;
        CHECK_OK(bench->solver->collect(bench->solver, &outcomes, &error), error);
        for (const Outcome *outcome = outcomes; outcome; outcome = outcome->next) {
            CHECK(outcome->task == first++);
            CHECK(outcome->task == 3 ? strstr(outcome->row.error, "missing_") != NULL
                                     : outcome->row.answer.mean_temp == 7.5);
        }
        outcomes_free(outcomes);
    }
}

static void rows_come_back_in_order_failed_ones_too(void) {
    Bench bench;
    Solver *solver = open_solver(&bench);
    for (uint32_t task = 0; task < 50; task++)
        CHECK(solver->submit(solver, task, task == 3 ? "missing" : "a"));
    expect(&bench, 0, 49);
    close_solver(&bench);
}

static void a_stuck_thread_gives_up_its_queue_and_is_replaced(void) {
    Bench bench;
    Solver *solver = open_solver(&bench);
    for (uint32_t task = 10; task < 14; task++)
        CHECK(solver->submit(solver, task, task == 10 ? "pipe" : "a"));
    const int writer = open(FILES[2], O_WRONLY); /* returns once the thread has opened the other end */
    uint32_t tasks[9];
    CHECK(solver->recall(solver, tasks, 2) == 2 && tasks[0] == 13 && tasks[1] == 12);
    CHECK(solver->recall(solver, tasks, 9) == 1 && tasks[0] == 11);
    CHECK(solver->submit(solver, 14, "a"));
    solver->cancel(solver);
    CHECK(solver->submit(solver, 15, "a"));
    expect(&bench, 15, 15);
    close_solver(&bench);
    /* The sanitisers watch the dismissed thread wake after its owner has gone. */
    CHECK(close(writer) == 0);
    clock_sleep(0.1);
}

int main(void) {
    char folder[] = "solver-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    write_plans();
    RUN(rows_come_back_in_order_failed_ones_too);
    RUN(a_stuck_thread_gives_up_its_queue_and_is_replaced);
    for (size_t k = 0; k < COUNT_OF(FILES); k++)
        CHECK(unlink(FILES[k]) == 0);
    CHECK(chdir("..") == 0 && rmdir(folder) == 0);
}
