/* What the threads of a GPU solver do with buildings: load, launch and save them. */
#include <stdlib.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "kernels/cuda/trace.h"
#include "plans/fields.h"
#include "worker/gpu_pipeline.h"

/* For a plan and its tiling. The largest just fits the budget. */
#define HOST_BYTES_A_CELL (sizeof(double) + 1 + TILING_BYTES_A_CELL)
#define HOST_BUDGET ((size_t)3 << 30)
#define KEPT_CELLS (1 << 20) /* a hand frees a larger plan's memory after use */

void line_append(Line *line, Building *building) {
    building->next = NULL;
    *(line->last ? &line->last->next : &line->first) = building;
    line->last = building;
}

Building *line_pop(Line *line) {
    Building *building = line->first;
    if (building && !(line->first = building->next))
        line->last = NULL;
    return building;
}

static void lock(Pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
}

static void unlock(Pipeline *pipeline) {
    pthread_mutex_unlock(&pipeline->lock);
}

static bool is_wanted(const Pipeline *pipeline, const Building *building) {
    return building->epoch == pipeline->epoch && !pipeline->broken;
}

static void leave_card(Pipeline *pipeline) {
    pipeline->on_card--;
    pthread_cond_broadcast(&pipeline->changed);
}

/* The owner's bell may be gone once it has closed the solver. */
static void ring(Pipeline *pipeline) {
    if (!pipeline->closing)
        event_signal(pipeline->bell);
}

static void break_down(Pipeline *pipeline, const Error *error) {
    if (!pipeline->broken)
        pipeline->fault = *error;
    pipeline->broken = true;
    pthread_cond_broadcast(&pipeline->changed);
    ring(pipeline);
}

static void release_card_memory(Pipeline *pipeline, Building *building) {
    if (!building->entry.memory)
        return;
    unlock(pipeline);
    pipeline->gpu->release(pipeline->gpu, building->entry.memory);
    lock(pipeline);
    building->entry.memory = NULL;
    pipeline->residents--;
    pipeline->releases++;
    pthread_cond_broadcast(&pipeline->changed);
}

static void release_host_memory(Pipeline *pipeline, size_t bytes) {
    pipeline->host_bytes -= bytes;
    pthread_cond_broadcast(&pipeline->changed);
}

void building_drop(Pipeline *pipeline, Building *building) {
    release_card_memory(pipeline, building);
    if (building->plan.field) {
        unlock(pipeline);
        plan_free(&building->plan);
        image_free(&building->image);
        lock(pipeline);
    }
    release_host_memory(pipeline, building->host_bytes);
    free(building->task);
    free(building);
}

static void deliver(Pipeline *pipeline, Building *building) {
    Row *row = &building->row;
    row->finished = clock_now();
    row->solve_seconds = building->launched > 0 ? row->finished - building->launched : 0;
    Error error;
    if (is_wanted(pipeline, building) &&
        !(outcomes_push(&pipeline->outcomes, building->task->number, row) || fail_memory(&error)))
        break_down(pipeline, &error);
}

/* Waits for memory. Meanwhile no other load starts and every batch is due, so memory does come free. */
static void starve(Pipeline *pipeline) {
    pthread_cond_signal(&pipeline->wanted);
    pipeline->starved++;
    pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    pipeline->starved--;
    pthread_cond_signal(&pipeline->wanted);
}

static bool claim_host_memory(Hand *hand, Building *building) {
    Pipeline *pipeline = hand->pipeline;
    hand->file_since = building->row.started = clock_now();
    unlock(pipeline);
    building->row.input_stamp = source_stamp(pipeline->job.source, building->task->id);
    const size_t bytes =
        HOST_BYTES_A_CELL * (size_t)source_size(pipeline->job.source, building->task->id, SIZE_GRID);
    lock(pipeline);
    hand->file_since = INFINITY;
    while (is_wanted(pipeline, building) && pipeline->host_bytes + bytes > HOST_BUDGET)
        starve(pipeline);
    pipeline->host_bytes += hand->host_bytes = bytes;
    return is_wanted(pipeline, building);
}

static bool read_plan(Hand *hand, const Building *building, Error *error) {
    Pipeline *pipeline = hand->pipeline;
    const Job *job = &pipeline->job;
    hand->file_since = clock_now();
    unlock(pipeline);
    trace_begin("load");
    bool ok = source_load(job->source, building->task->id, &job->settings, &hand->plan, error);
    trace_end();
    trace_begin("pack");
    ok = ok && image_make(&hand->image, &hand->plan, &job->settings, pipeline->tiled,
                          pipeline->batching.blocks, error);
    trace_end();
    lock(pipeline);
    hand->file_since = INFINITY;
    return ok;
}

/* Fails if the building does not fit even once all others have left the card, or if the card does. */
static bool claim_card_memory(Pipeline *pipeline, Building *building, Error *error) {
    Entry *entry = &building->entry;
    for (bool worth_trying = true; worth_trying && is_wanted(pipeline, building);) {
        const uint64_t releases = pipeline->releases;
        pipeline->residents++;
        unlock(pipeline);
        const bool sound = pipeline->gpu->reserve(pipeline->gpu, entry->shape.bytes, &entry->memory, error);
        lock(pipeline);
        if (entry->memory)
            return true;
        pipeline->residents--;
        pthread_cond_broadcast(&pipeline->changed);
        if (!sound)
            break_down(pipeline, error);
        while (is_wanted(pipeline, building) && pipeline->releases == releases && pipeline->residents > 0)
            starve(pipeline);
        worth_trying = pipeline->releases != releases;
    }
    return fail(error,
                "out of memory on the GPU: %s"
                " needs %.0f MB there. Use a card with more "
                "free memory, or --device cpu.",
                source_locate(pipeline->job.source, building->task->id).text,
                ceil((double)entry->shape.bytes / 1e6));
}

static bool send_plan(Hand *hand, Building *building, Error *error) {
    Pipeline *pipeline = hand->pipeline;
    building->entry.shape = hand->image.shape;
    if (!claim_card_memory(pipeline, building, error))
        return false;
    unlock(pipeline);
    trace_begin("pack");
    const bool sent = pipeline->gpu->send(pipeline->gpu, building->entry.memory, &hand->image, &hand->plan,
                                          building->epoch, error);
    trace_end();
    lock(pipeline);
    if (!sent)
        break_down(pipeline, error);
    return sent;
}

/* The plan goes with a building whose field is to be saved, and so does the claim on its memory. */
static void hand_over_plan(Hand *hand, Building *building) {
    building->plan = hand->plan;
    building->image = hand->image;
    building->host_bytes = hand->host_bytes;
    hand->plan = (Plan){0};
    hand->image = (Image){0};
    hand->host_bytes = 0;
}

/* A usual plan's memory serves the next. */
static void put_plan_away(Hand *hand) {
    Pipeline *pipeline = hand->pipeline;
    if (hand->plan.capacity > KEPT_CELLS || hand->image.shape.bytes > KEPT_CELLS * HOST_BYTES_A_CELL) {
        pthread_cond_signal(&pipeline->wanted); /* the launch need not wait for this */
        unlock(pipeline);
        plan_free(&hand->plan);
        image_free(&hand->image);
        lock(pipeline);
    }
    release_host_memory(pipeline, hand->host_bytes);
    hand->host_bytes = 0;
}

static void join_backlog(Pipeline *pipeline, Building *building) {
    Backlog *backlog = &pipeline->backlog;
    Line *waiting = &pipeline->waiting;
    if (building->launched > 0 && waiting->first) { /* it goes on before others start */
        building->next = waiting->first;
        waiting->first = building;
    } else {
        line_append(waiting, building);
        backlog->newest = building->since;
    }
    if (waiting->first == building)
        backlog->oldest = building->since;
    backlog->count++;
    backlog->seats += (size_t)building->entry.shape.seats;
}

void chore_load(Hand *hand) {
    Pipeline *pipeline = hand->pipeline;
    Error error;
    Building *building = calloc(1, sizeof *building);
    if (!building) {
        (void)fail_memory(&error);
        break_down(pipeline, &error);
        return;
    }
    building->task = tasks_pop(&pipeline->tasks);
    building->epoch = pipeline->epoch;
    building->row = row_pending(building->task->id, 0);
    const bool loaded = claim_host_memory(hand, building) && read_plan(hand, building, &error);
    pipeline->on_card++; /* is_wanted() keeps a hand that comes back late off a closed card */
    const bool sent = loaded && send_plan(hand, building, &error);
    if (sent && pipeline->job.fields)
        hand_over_plan(hand, building);
    building->since = clock_now();
    building->row.load_seconds = building->since - building->row.started;
    if (sent && is_wanted(pipeline, building)) {
        join_backlog(pipeline, building);
    } else {
        building->row.status = STATUS_FAILED;
        building->row.error = error.message;
        deliver(pipeline, building);
        ring(pipeline);
        building_drop(pipeline, building);
    }
    leave_card(pipeline);
    put_plan_away(hand);
}

/* Moves the front of the backlog to the batch, and lists its entries. Returns their count. */
static int take_batch(Pipeline *pipeline, Line *batch, Entry **entries) {
    Backlog *backlog = &pipeline->backlog;
    const double now = clock_now();
    size_t count = 0, seats = 0;
    for (Building *next;
         (next = pipeline->waiting.first) &&
         batching_takes(&pipeline->batching, count, seats, (size_t)next->entry.shape.seats);) {
        line_append(batch, line_pop(&pipeline->waiting));
        next->launched = next->launched > 0 ? next->launched : now;
        entries[count++] = &next->entry;
        seats += (size_t)next->entry.shape.seats;
    }
    backlog->count -= count;
    backlog->seats -= seats;
    backlog->oldest = pipeline->waiting.first ? pipeline->waiting.first->since : now;
    return (int)count;
}

/* The larger a building's largest room, the more sweeps it is likely to need. */
static int longest_first(const void *one, const void *other) {
    const int64_t left = (*(Entry *const *)one)->shape.largest_room,
                  right = (*(Entry *const *)other)->shape.largest_room;
    return (left < right) - (left > right);
}

static void take_answer(Building *building, const Settings *settings) {
    const Entry *entry = &building->entry;
    const StoppedBy by_count = settings->stop == STOP_FIXED ? STOPPED_COUNT : STOPPED_CAP;
    building->row.status = STATUS_SOLVED;
    building->row.answer = (Answer){.sweeps = entry->sweeps,
                                    .updates = entry->updates,
                                    .stopped_by = entry->held ? STOPPED_TOLERANCE : by_count};
    tally_finish(&entry->tally, entry->shape.scale, &building->row.answer);
}

/* Sends each building of a launch that has ended on its way. */
static void sort_out(Pipeline *pipeline, Line *batch) {
    Line done = {0};
    for (Building *building; (building = line_pop(batch));) {
        if (!is_wanted(pipeline, building)) {
            line_append(&done, building);
        } else if (!building->entry.finished) {
            join_backlog(pipeline, building);
        } else {
            take_answer(building, &pipeline->job.settings);
            if (!pipeline->job.fields)
                deliver(pipeline, building);
            line_append(pipeline->job.fields ? &pipeline->solved : &done, building);
        }
    }
    ring(pipeline);
    while (done.first)
        building_drop(pipeline, line_pop(&done));
}

void chore_launch(Hand *hand) {
    Pipeline *pipeline = hand->pipeline;
    Error error;
    Entry **entries = malloc(pipeline->backlog.count * sizeof(Entry *));
    if (!entries) {
        (void)fail_memory(&error);
        break_down(pipeline, &error);
        return;
    }
    Line batch = {0};
    const int count = take_batch(pipeline, &batch, entries);
    pipeline->on_card++;
    unlock(pipeline);
    qsort(entries, (size_t)count, sizeof(Entry *), longest_first);
    const bool sound =
        pipeline->gpu->advance(pipeline->gpu, hand->stream, entries, count, hand->epoch, &error);
    free(entries);
    lock(pipeline);
    if (!sound)
        break_down(pipeline, &error);
    /* The stream can take the next batch while this one is sorted out. */
    hand->stream = -1;
    pthread_cond_signal(&pipeline->wanted);
    sort_out(pipeline, &batch);
    leave_card(pipeline);
}

/* Cancelled buildings come this way too, to be dropped. */
void chore_save(Hand *hand) {
    Pipeline *pipeline = hand->pipeline;
    Building *building = line_pop(&pipeline->solved);
    Error error;
    bool ok = true;
    pipeline->on_card++;
    if (is_wanted(pipeline, building)) {
        unlock(pipeline);
        ok = pipeline->gpu->fetch(pipeline->gpu, building->entry.memory, &building->image, &building->plan,
                                  building->epoch, &error);
        lock(pipeline);
    }
    release_card_memory(pipeline, building);
    leave_card(pipeline);
    if (ok && is_wanted(pipeline, building)) {
        hand->file_since = clock_now();
        unlock(pipeline);
        ok = field_save(&building->plan, pipeline->job.fields, building->task->id, &error);
        lock(pipeline);
        hand->file_since = INFINITY;
    }
    if (!ok && is_wanted(pipeline, building))
        break_down(pipeline, &error);
    deliver(pipeline, building);
    ring(pipeline);
    building_drop(pipeline, building);
}
