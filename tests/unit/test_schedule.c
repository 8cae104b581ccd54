/* The scheduler against simulated workers, whose messages are delayed and interleaved at random. */
#include "check.h"
#include "common/error.h"
#include "common/random.h"
#include "master/schedule.h"

enum { WORKERS = 7, TASKS = 60, QUEUE = 4096, SEEDS = 400 };

typedef enum { SOLVE, RECALL, CANCEL, DONE, RETURNED, CANCELLED } SimulatedKind;

typedef struct {
    SimulatedKind kind;
    size_t count;
    uint32_t tasks[TASKS];
} SimulatedMessage;

/* Messages keep their order between two parties, and in no other way. */
typedef struct {
    SimulatedMessage messages[QUEUE / 16];
    size_t first, end;
} Channel;

typedef struct {
    Channel orders, reports;
    uint32_t queue[QUEUE];
    size_t queued;
    bool lost, dead;
} SimulatedWorker;

typedef struct {
    Random random;
    Schedule *schedule;
    SimulatedWorker simulated[WORKERS];
    int workers;
    size_t tasks;
    int assigned[TASKS], recorded[TASKS], failed[TASKS], solver[TASKS];
    uint32_t stuck; /* a task that never finishes, or NO_TASK */
} Simulation;

static void put(Channel *channel, SimulatedMessage message) {
    CHECK(channel->end - channel->first < COUNT_OF(channel->messages));
    channel->messages[channel->end++ % COUNT_OF(channel->messages)] = message;
}

static const SimulatedMessage *take(Channel *channel) {
    return channel->first == channel->end
               ? NULL
               : &channel->messages[channel->first++ % COUNT_OF(channel->messages)];
}

static void assign_tasks(Simulation *simulation) {
    uint32_t tasks[PIECE_LIMIT];
    for (bool assigned = true; assigned;) {
        assigned = false;
        for (int worker = 0; worker < simulation->workers; worker++) {
            SimulatedMessage message = {.kind = SOLVE,
                                        .count = schedule_take(simulation->schedule, worker, tasks)};
            CHECK(message.count <= simulation->tasks &&
                  !(message.count > 0 && simulation->simulated[worker].lost));
            for (size_t k = 0; k < message.count; k++)
                simulation->assigned[message.tasks[k] = tasks[k]]++;
            if (message.count > 0)
                put(&simulation->simulated[worker].orders, message);
            assigned |= message.count > 0;
        }
    }
    SimulatedMessage message = {.kind = RECALL};
    for (int worker; (worker = schedule_recall(simulation->schedule, &message.count)) >= 0;)
        put(&simulation->simulated[worker].orders, message);
    CHECK(schedule_is_sound(simulation->schedule));
}

static void receive_order(SimulatedWorker *simulated) {
    const SimulatedMessage *order = take(&simulated->orders);
    if (!order)
        return;
    SimulatedMessage answer = {.kind = order->kind == RECALL ? RETURNED : CANCELLED};
    for (size_t k = 0; order->kind == SOLVE && k < order->count; k++)
        simulated->queue[simulated->queued++] = order->tasks[k];
    while (order->kind == RECALL && answer.count < order->count && simulated->queued > 1)
        answer.tasks[answer.count++] = simulated->queue[--simulated->queued];
    if (order->kind == CANCEL)
        simulated->queued = 0;
    if (order->kind != SOLVE)
        put(&simulated->reports, answer);
}

static void solve(Simulation *simulation, SimulatedWorker *simulated) {
    if (simulated->queued == 0 || simulated->queue[0] == simulation->stuck)
        return;
    put(&simulated->reports, (SimulatedMessage){.kind = DONE, .count = 1, .tasks = {simulated->queue[0]}});
    memmove(simulated->queue, simulated->queue + 1, --simulated->queued * sizeof *simulated->queue);
}

static void receive_report(Simulation *simulation, int worker) {
    const SimulatedMessage *report = take(&simulation->simulated[worker].reports);
    if (!report)
        return;
    const double seconds = random_below(&simulation->random, 2) ? 1e-4 : 0.05;
    if (report->kind == DONE && schedule_done(simulation->schedule, worker, report->tasks[0], seconds)) {
        simulation->recorded[report->tasks[0]]++;
        simulation->solver[report->tasks[0]] = worker;
    } else if (report->kind == RETURNED) {
        schedule_returned(simulation->schedule, worker, report->tasks, report->count);
    } else if (report->kind == CANCELLED) {
        simulation->simulated[worker].lost = false;
        const uint32_t task = schedule_back(simulation->schedule, worker, true);
        if (task != NO_TASK)
            simulation->failed[task]++;
    }
    assign_tasks(simulation);
}

static void time_out(Simulation *simulation, int worker) {
    simulation->simulated[worker].lost = true;
    schedule_lost(simulation->schedule, worker);
    put(&simulation->simulated[worker].orders, (SimulatedMessage){.kind = CANCEL});
    assign_tasks(simulation);
}

static void report_sizes(Simulation *simulation) {
    int64_t cells[TASKS];
    for (size_t k = 0; k < schedule_tail(simulation->schedule); k++)
        cells[k] = random_below(&simulation->random, 100000);
    schedule_sizes(simulation->schedule, cells);
}

static Simulation *make_simulation(ScheduleKind kind, uint64_t seed, bool gpus) {
    Simulation *simulation = calloc(1, sizeof *simulation);
    CHECK(simulation != NULL);
    simulation->random.state = seed;
    simulation->workers = 1 + random_below(&simulation->random, WORKERS);
    simulation->tasks = (size_t)random_below(&simulation->random, TASKS + 1);
    simulation->stuck = NO_TASK;
    WorkerInfo infos[WORKERS];
    for (int k = 0; k < simulation->workers; k++) {
        const int width = gpus && random_below(&simulation->random, 3) == 0 ? 8 : 1;
        infos[k] = (WorkerInfo){.width = width, .prefetch_depth = 2 * width};
    }
    simulation->schedule = schedule_create(kind, simulation->tasks, infos, simulation->workers);
    CHECK(simulation->schedule != NULL);
    return simulation;
}

/* A worker times out if it is stuck; with `spurious`, now and then for no good reason too. */
static void simulate(Simulation *simulation, bool spurious) {
    const int sizes_due = random_below(&simulation->random, 500);
    assign_tasks(simulation);
    for (int step = 0; schedule_remaining(simulation->schedule) > 0; step++) {
        CHECK(step < 1000000);
        const int worker = random_below(&simulation->random, simulation->workers),
                  event = random_below(&simulation->random, 40);
        SimulatedWorker *simulated = &simulation->simulated[worker];
        const uint32_t oldest = schedule_oldest(simulation->schedule, worker);
        if (step == sizes_due)
            report_sizes(simulation);
        if (event == 0 && oldest != NO_TASK && (spurious || simulated->dead || oldest == simulation->stuck))
            time_out(simulation, worker);
        else if (event % 3 == 0)
            receive_report(simulation, worker);
        else if (event % 3 == 1 && !simulated->dead)
            receive_order(simulated);
        else if (!simulated->dead)
            solve(simulation, simulated);
    }
    for (size_t task = 0; task < simulation->tasks; task++)
        CHECK(simulation->recorded[task] + simulation->failed[task] == 1);
}

static void free_simulation(Simulation *simulation) {
    schedule_free(simulation->schedule);
    free(simulation);
}

static void each_building_is_recorded_once_under_any_order_of_events(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Simulation *simulation = make_simulation(seed % 2 ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC, seed, true);
        simulate(simulation, seed % 4 < 2);
        free_simulation(simulation);
    }
}

static void static_gives_each_worker_its_contiguous_block(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Simulation *simulation = make_simulation(SCHEDULE_STATIC, seed, true);
        simulate(simulation, false);
        size_t sizes[WORKERS] = {0};
        for (size_t task = 0; task < simulation->tasks; task++) {
            CHECK(simulation->assigned[task] == 1 &&
                  (task == 0 || simulation->solver[task - 1] <= simulation->solver[task]));
            sizes[simulation->solver[task]]++;
        }
        for (int k = 0; k < simulation->workers; k++)
            CHECK(sizes[k] <= sizes[0] && sizes[k] + 1 >= sizes[0]);
        free_simulation(simulation);
    }
}

static void dead_workers_and_a_stuck_building_fail_that_building_alone(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Simulation *simulation = make_simulation(seed % 2 ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC, seed, true);
        simulation->stuck = (uint32_t)random_below(&simulation->random, TASKS);
        for (int k = 1; k < simulation->workers; k++)
            simulation->simulated[k].dead = random_below(&simulation->random, 3) == 0;
        simulate(simulation, false);
        for (uint32_t task = 0; task < simulation->tasks; task++)
            CHECK(simulation->failed[task] == (task == simulation->stuck));
        free_simulation(simulation);
    }
}

static void nobody_prefetches_while_another_worker_has_nothing(void) {
    const WorkerInfo cpu = {.width = 1, .prefetch_depth = CPU_PREFETCH_DEPTH}, infos[] = {cpu, cpu, cpu};
    Schedule *schedule = schedule_create(SCHEDULE_DYNAMIC, 3, infos, 3);
    uint32_t tasks[PIECE_LIMIT];
    for (int worker = 0; worker < 3; worker++) {
        CHECK(schedule_take(schedule, worker, tasks) == 1 && tasks[0] == (uint32_t)worker);
        CHECK(schedule_take(schedule, worker, tasks) == 0);
    }
    schedule_free(schedule);
}

int main(void) {
    RUN(each_building_is_recorded_once_under_any_order_of_events);
    RUN(static_gives_each_worker_its_contiguous_block);
    RUN(dead_workers_and_a_stuck_building_fail_that_building_alone);
    RUN(nobody_prefetches_while_another_worker_has_nothing);
}
