/* The GPU solver's batches and threads, round a made-up card that only keeps count. */
#include <sys/stat.h>

#include "common/clock.h"
#include "plans/folder.h"
#include "plans/generate/generate.h"
#include "tests/unit/scratch_folder.h"
#include "worker/gpu_pipeline.h"

enum { PLANS = 40, LAUNCHES_EACH = 2 };

typedef struct {
    Gpu base;
    int room; /* for so many buildings */
    atomic_bool endless, failing, closed;
    atomic_uint epoch;
    atomic_int residents, in_flight, most_in_flight, largest_batch;
} Fake;

static bool reserve(Gpu *gpu, size_t bytes, char **memory, Error *error) {
    (void)error;
    Fake *fake = (Fake *)gpu;
    *memory = ++fake->residents <= fake->room ? malloc(bytes) : NULL;
    fake->residents -= !*memory;
    return true;
}

static void release(Gpu *gpu, char *memory) {
    free(memory);
    ((Fake *)gpu)->residents--;
}

static void set_epoch(Gpu *gpu, uint32_t epoch) {
    ((Fake *)gpu)->epoch = epoch;
}

static bool send(Gpu *gpu, char *memory, const Image *image, const Plan *plan, uint32_t epoch, Error *error) {
    (void)epoch, (void)error;
    CHECK(!((Fake *)gpu)->closed);
    image_write(image, plan, 0, image_sent_bytes(image), memory);
    return true;
}

static bool fetch(Gpu *gpu, const char *memory, const Image *image, Plan *plan, uint32_t epoch,
                  Error *error) {
    (void)gpu, (void)epoch, (void)error;
    image_read(image, plan, image->shape.fields_at, image->shape.field_bytes,
               memory + image->shape.fields_at);
    return true;
}

static void raise_to(atomic_int *most, int value) {
    for (int seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);)
        continue;
}

static bool advance(Gpu *gpu, int stream, Entry *const *entries, int count, uint32_t epoch, Error *error) {
    (void)stream;
    Fake *fake = (Fake *)gpu;
    raise_to(&fake->most_in_flight, ++fake->in_flight);
    raise_to(&fake->largest_batch, count);
    do
        clock_sleep(0.001);
    while (fake->endless && fake->epoch == epoch);
    for (int k = 0; k < count; k++) {
        entries[k]->finished = ++entries[k]->rounds == LAUNCHES_EACH;
        entries[k]->tally.counts[0] = 1;
    }
    fake->in_flight--;
    return !fake->failing || fail(error, "the card fell off the bus");
}

static void close_card(Gpu *gpu) {
    Fake *fake = (Fake *)gpu;
    CHECK(fake->residents == 0 && fake->in_flight == 0);
    fake->closed = true;
}

typedef struct {
    Fake card;
    Event bell;
    Solver *solver;
    int solved[PLANS + 1], failed[PLANS + 1]; /* by task; task n is plan n, and plan 0 is a pipe */
} Rig;

static void rig_open(Rig *rig, Job job, int room, int loaders) {
    *rig = (Rig){{{"fake", 2, reserve, release, set_epoch, send, fetch, advance, NULL, close_card}, room}};
    event_init(&rig->bell);
    job.source = folder_open("plans", PIPES_READ, &(Error){""});
    job.settings = settings_default(METHOD_JACOBI, STOP_CHANGE);
    const GpuOptions options = {.tiled = true, .senders = loaders};
    Error error;
    rig->solver =
        pipeline_open(&rig->card.base, &job, kernel_named("cuda-tiles"), &options, &rig->bell, &error);
    source_release(job.source);
    CHECK_OK(rig->solver, error);
}

static void submit(Rig *rig, int first, int last) {
    for (int task = first; task <= last; task++) {
        char id[16];
        snprintf(id, sizeof id, "%d", task);
        CHECK(rig->solver->submit(rig->solver, (uint32_t)task, id));
    }
}

/* Waits for that many rows, relying on the bell. False if the solver breaks first. */
static bool await_rows(Rig *rig, int rows, Error *error) {
    while (rows > 0) {
        CHECK(event_wait(&rig->bell, 100));
        Outcome *list;
        const bool sound = rig->solver->collect(rig->solver, &list, error);
        for (const Outcome *outcome = list; outcome; outcome = outcome->next, rows--)
            (outcome->row.status == STATUS_SOLVED ? rig->solved : rig->failed)[outcome->task]++;
        outcomes_free(list);
        if (!sound)
            return false;
    }
    return true;
}

static void check_solves_only(Rig *rig, int first, int last) {
    Error error;
    CHECK_OK(await_rows(rig, last - first + 1, &error), error);
    for (int task = 0; task <= PLANS; task++)
        CHECK(rig->solved[task] == (task >= first && task <= last) && !rig->failed[task]);
}

static void rig_close(Rig *rig) {
    rig->solver->close(rig->solver);
    CHECK(rig->card.closed);
    event_destroy(&rig->bell);
}

static void a_batch_is_due_when_full_or_alone_or_after_a_wait(void) {
    const Batching adaptive = batching_choose(0, 0, 100), fixed = batching_choose(8, 2, 100);
    const Backlog none = {0}, few = {7, 56, 10, 11}, eight = {8, 8, 10, 11}, heavy = {2, 400, 10, 11};
    CHECK(batching_due(&adaptive, &none, false) == INFINITY);
    CHECK(batching_due(&adaptive, &few, false) < 0 && batching_due(&fixed, &few, false) < 0);
    CHECK(batching_due(&adaptive, &few, true) > 10 && batching_due(&adaptive, &few, true) < 10.01);
    CHECK(batching_due(&fixed, &few, true) > 11 && batching_due(&fixed, &few, true) < 12);
    CHECK(batching_due(&adaptive, &heavy, true) < 0 && batching_due(&fixed, &heavy, true) > 11);
    CHECK(batching_due(&fixed, &eight, true) < 0);
    CHECK(batching_takes(&adaptive, 0, 0, 100000) && !batching_takes(&adaptive, 1, 8, 100000));
    CHECK(batching_takes(&fixed, 7, 8, 100000) && !batching_takes(&fixed, 8, 8, 1));
    CHECK(batching_width(&fixed) == 16 && batching_appetite(&fixed, 1) > 16);
}

static void every_building_comes_back_once_within_the_limits(void) {
    static const Job jobs[] = {{0}, {.batch = 1, .streams = 1}, {.batch = 7, .streams = 2, .fields = "."}};
    for (size_t k = 0; k < COUNT_OF(jobs); k++)
        for (int room = 1; room <= PLANS; room += PLANS - 1) {
            Rig rig;
            rig_open(&rig, jobs[k], room, 3);
            submit(&rig, 1, PLANS);
            check_solves_only(&rig, 1, PLANS);
            CHECK(!jobs[k].batch ||
                  (rig.card.largest_batch <= jobs[k].batch && rig.card.most_in_flight <= jobs[k].streams));
            rig_close(&rig);
        }
}

static void what_can_never_fit_fails(void) {
    Rig rig;
    Error error;
    rig_open(&rig, (Job){0}, 0, 3);
    submit(&rig, 1, 9);
    CHECK_OK(await_rows(&rig, 9, &error), error);
    CHECK(rig.failed[1] == 1 && rig.failed[9] == 1);
    rig_close(&rig);
}

static void start_endless_work(Rig *rig) {
    rig->card.endless = true;
    submit(rig, 1, 30);
    while (rig->card.in_flight == 0)
        clock_sleep(0.001);
}

static void recalled_and_cancelled_buildings_never_come_back(void) {
    Rig rig;
    rig_open(&rig, (Job){.batch = 2, .streams = 1}, PLANS, 2);
    start_endless_work(&rig);
    uint32_t recalled[3];
    CHECK(rig.solver->recall(rig.solver, recalled, 3) == 3 && recalled[0] == 30 && recalled[2] == 28);
    rig.solver->cancel(rig.solver);
    rig.card.endless = false;
    submit(&rig, 31, PLANS);
    check_solves_only(&rig, 31, PLANS);
    start_endless_work(&rig);
    rig_close(&rig);
}

static void a_loader_stuck_in_a_pipe_holds_up_neither_the_others_nor_closing(void) {
    CHECK(mkfifo("plans/0_domain.npy", 0600) == 0);
    Rig rig;
    rig_open(&rig, (Job){0}, PLANS, 1);
    submit(&rig, 0, 5);
    check_solves_only(&rig, 1, 5);
    rig_close(&rig);
    scratch_write("plans/0_domain.npy", "", 0); /* lets it go, to find the solver closed */
    clock_sleep(0.05);
}

static void a_failing_card_breaks_the_solver(void) {
    Rig rig;
    Error error;
    rig_open(&rig, (Job){0}, PLANS, 2);
    rig.card.failing = true;
    submit(&rig, 1, PLANS);
    CHECK(!await_rows(&rig, 1, &error));
    CHECK_TEXT(error.message, "the card fell off the bus");
    rig_close(&rig);
}

int main(void) {
    const Path folder = scratch_enter();
    Error error;
    CHECK_OK(generate_folder("plans", &(GenerateOptions){PLANS, 16}, &error), error);
    RUN(a_batch_is_due_when_full_or_alone_or_after_a_wait);
    RUN(every_building_comes_back_once_within_the_limits);
    RUN(what_can_never_fit_fails);
    RUN(recalled_and_cancelled_buildings_never_come_back);
    RUN(a_loader_stuck_in_a_pipe_holds_up_neither_the_others_nor_closing);
    RUN(a_failing_card_breaks_the_solver);
    scratch_leave(&folder);
    return 0;
}
