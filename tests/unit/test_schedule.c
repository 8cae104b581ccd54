/* The scheduler against simulated workers, whose letters are delayed and interleaved at random. */
#include "check.h"
#include "common/error.h"
#include "common/random.h"
#include "master/schedule.h"

enum { WORKERS = 7, TASKS = 60, QUEUE = 4096, SEEDS = 400 };

typedef enum { SOLVE, RECALL, CANCEL, DONE, RETURNED, CANCELLED } Kind;

typedef struct {
    Kind kind;
    size_t count;
    uint32_t tasks[TASKS];
} Note;

/* Letters keep their order between two parties, and in no other way. */
typedef struct {
    Note notes[QUEUE / 16];
    size_t first, end;
} Channel;

typedef struct {
    Channel orders, news;
    uint32_t queue[QUEUE];
    size_t queued;
    bool lost, dead;
} Hand;

typedef struct {
    Random random;
    Schedule *schedule;
    Hand hands[WORKERS];
    int workers;
    size_t tasks;
    int assigned[TASKS], recorded[TASKS], failed[TASKS], solver[TASKS];
    uint32_t poison; /* a task that never finishes, or NO_TASK */
} World;

static void put(Channel *channel, Note note) {
    CHECK(channel->end - channel->first < COUNT_OF(channel->notes));
    channel->notes[channel->end++ % COUNT_OF(channel->notes)] = note;
}

static const Note *take(Channel *channel) {
    return channel->first == channel->end ? NULL
                                          : &channel->notes[channel->first++ % COUNT_OF(channel->notes)];
}

static void hand_out(World *world) {
    uint32_t tasks[PIECE_LIMIT];
    for (bool gave = true; gave;) {
        gave = false;
        for (int worker = 0; worker < world->workers; worker++) {
            Note note = {SOLVE, schedule_take(world->schedule, worker, tasks)};
            CHECK(note.count <= world->tasks && !(note.count > 0 && world->hands[worker].lost));
            for (size_t k = 0; k < note.count; k++)
                world->assigned[note.tasks[k] = tasks[k]]++;
            if (note.count > 0)
                put(&world->hands[worker].orders, note);
            gave |= note.count > 0;
        }
    }
    Note note = {RECALL};
    for (int worker; (worker = schedule_recall(world->schedule, &note.count)) >= 0;)
        put(&world->hands[worker].orders, note);
    CHECK(schedule_is_sound(world->schedule));
}

static void obey(Hand *hand) {
    const Note *order = take(&hand->orders);
    if (!order)
        return;
    Note answer = {order->kind == RECALL ? RETURNED : CANCELLED};
    for (size_t k = 0; order->kind == SOLVE && k < order->count; k++)
        hand->queue[hand->queued++] = order->tasks[k];
    while (order->kind == RECALL && answer.count < order->count && hand->queued > 1)
        answer.tasks[answer.count++] = hand->queue[--hand->queued];
    if (order->kind == CANCEL)
        hand->queued = 0;
    if (order->kind != SOLVE)
        put(&hand->news, answer);
}

static void solve(World *world, Hand *hand) {
    if (hand->queued == 0 || hand->queue[0] == world->poison)
        return;
    put(&hand->news, (Note){DONE, 1, {hand->queue[0]}});
    memmove(hand->queue, hand->queue + 1, --hand->queued * sizeof *hand->queue);
}

static void hear(World *world, int worker) {
    const Note *news = take(&world->hands[worker].news);
    if (!news)
        return;
    const double seconds = random_below(&world->random, 2) ? 1e-4 : 0.05;
    if (news->kind == DONE && schedule_done(world->schedule, worker, news->tasks[0], seconds)) {
        world->recorded[news->tasks[0]]++;
        world->solver[news->tasks[0]] = worker;
    } else if (news->kind == RETURNED) {
        schedule_returned(world->schedule, worker, news->tasks, news->count);
    } else if (news->kind == CANCELLED) {
        world->hands[worker].lost = false;
        const uint32_t task = schedule_back(world->schedule, worker, true);
        if (task != NO_TASK)
            world->failed[task]++;
    }
    hand_out(world);
}

static void time_out(World *world, int worker) {
    world->hands[worker].lost = true;
    schedule_lost(world->schedule, worker);
    put(&world->hands[worker].orders, (Note){CANCEL});
    hand_out(world);
}

static void tell_sizes(World *world) {
    int64_t cells[TASKS];
    for (size_t k = 0; k < schedule_tail(world->schedule); k++)
        cells[k] = random_below(&world->random, 100000);
    schedule_sizes(world->schedule, cells);
}

static World *make_world(ScheduleKind kind, uint64_t seed, bool gpus) {
    World *world = calloc(1, sizeof *world);
    CHECK(world != NULL);
    world->random.state = seed;
    world->workers = 1 + random_below(&world->random, WORKERS);
    world->tasks = (size_t)random_below(&world->random, TASKS + 1);
    world->poison = NO_TASK;
    WorkerInfo shapes[WORKERS];
    for (int k = 0; k < world->workers; k++) {
        const int width = gpus && random_below(&world->random, 3) == 0 ? 8 : 1;
        shapes[k] = (WorkerInfo){.width = width, .prefetch_depth = 2 * width};
    }
    world->schedule = schedule_create(kind, world->tasks, shapes, world->workers);
    CHECK(world->schedule != NULL);
    return world;
}

/* A worker times out if it is stuck; with `hasty`, now and then for no good reason too. */
static void play(World *world, bool hasty) {
    const int sizes_due = random_below(&world->random, 500);
    hand_out(world);
    for (int step = 0; schedule_remaining(world->schedule) > 0; step++) {
        CHECK(step < 1000000);
        const int worker = random_below(&world->random, world->workers),
                  event = random_below(&world->random, 40);
        Hand *hand = &world->hands[worker];
        const uint32_t oldest = schedule_oldest(world->schedule, worker);
        if (step == sizes_due)
            tell_sizes(world);
        if (event == 0 && oldest != NO_TASK && (hasty || hand->dead || oldest == world->poison))
            time_out(world, worker);
        else if (event % 3 == 0)
            hear(world, worker);
        else if (event % 3 == 1 && !hand->dead)
            obey(hand);
        else if (!hand->dead)
            solve(world, hand);
    }
    for (size_t task = 0; task < world->tasks; task++)
        CHECK(world->recorded[task] + world->failed[task] == 1);
}

static void free_world(World *world) {
    schedule_free(world->schedule);
    free(world);
}

static void each_building_is_recorded_once_under_any_order_of_events(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        World *world = make_world(seed % 2 ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC, seed, true);
        play(world, seed % 4 < 2);
        free_world(world);
    }
}

static void static_gives_each_worker_its_contiguous_block(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        World *world = make_world(SCHEDULE_STATIC, seed, true);
        play(world, false);
        size_t sizes[WORKERS] = {0};
        for (size_t task = 0; task < world->tasks; task++) {
            CHECK(world->assigned[task] == 1 &&
                  (task == 0 || world->solver[task - 1] <= world->solver[task]));
            sizes[world->solver[task]]++;
        }
        for (int k = 0; k < world->workers; k++)
            CHECK(sizes[k] <= sizes[0] && sizes[k] + 1 >= sizes[0]);
        free_world(world);
    }
}

static void dead_workers_and_a_stuck_building_fail_that_building_alone(void) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        World *world = make_world(seed % 2 ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC, seed, true);
        world->poison = (uint32_t)random_below(&world->random, TASKS);
        for (int k = 1; k < world->workers; k++)
            world->hands[k].dead = random_below(&world->random, 3) == 0;
        play(world, false);
        for (uint32_t task = 0; task < world->tasks; task++)
            CHECK(world->failed[task] == (task == world->poison));
        free_world(world);
    }
}

static void nobody_prefetches_while_another_worker_has_nothing(void) {
    const WorkerInfo cpu = {.width = 1, .prefetch_depth = CPU_PREFETCH_DEPTH}, shapes[] = {cpu, cpu, cpu};
    Schedule *schedule = schedule_create(SCHEDULE_DYNAMIC, 3, shapes, 3);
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
