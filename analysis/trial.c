#include "analysis/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

Interval row_loading(const Row *row) {
    return (Interval){row->started, row->started + row->load_seconds};
}

Interval row_solving(const Row *row) {
    return (Interval){row->finished - row->solve_seconds, row->finished};
}

bool workers_alike(const WorkerInfo *this, const WorkerInfo *that) {
    return this->device == that->device && strcmp(this->kernel, that->kernel) == 0 &&
           strcmp(this->model, that->model) == 0;
}

/* The start or the end of a building's loading or solving. */
typedef struct {
    double time;
    int loading, solving; /* +1 or -1 for one of them */
} Step;

static int earlier_step(const void *this, const void *that) {
    const Step *a = this, *b = that;
    return (a->time > b->time) - (a->time < b->time);
}

enum { STEPS_PER_ROW = 4 };

/* Times that should be equal differ by rounding, since they are sums of recorded ones. */
#define SAME_INSTANT 1e-6

static size_t list_steps(Lane *lane, Step *steps) {
    size_t count = 0;
    for (size_t k = 0; k < lane->row_count; k++) {
        const Row *row = lane->rows[k];
        const Interval load = row_loading(row), solve = row_solving(row);
        steps[count++] = (Step){load.from, .loading = 1};
        steps[count++] = (Step){load.to, .loading = -1};
        steps[count++] = (Step){solve.from, .solving = 1};
        steps[count++] = (Step){solve.to, .solving = -1};
        lane->updates += (double)row->answer.updates;
        lane->cells += (double)row->answer.cells;
        lane->overlaps |= k > 0 && row->started < lane->rows[k - 1]->finished - SAME_INSTANT;
    }
    qsort(steps, count, sizeof *steps, earlier_step);
    return count;
}

static void measure_lane(Lane *lane, Step *steps, Span *spans) {
    const size_t count = list_steps(lane, steps);
    lane->spans = spans;
    int loading = 0, solving = 0;
    for (size_t k = 0; k + 1 < count; k++) {
        loading += steps[k].loading;
        solving += steps[k].solving;
        const Interval when = {steps[k].time, steps[k + 1].time};
        if (when.to == when.from || (loading <= 0 && solving <= 0))
            continue;
        spans[lane->span_count++] = (Span){when, solving > 0 ? ACTIVITY_SOLVING : ACTIVITY_LOADING};
        lane->loading += solving > 0 ? 0 : when.to - when.from;
    }
    lane->loading = fmin(lane->loading, lane->worker->busy_seconds);
    lane->solving = lane->worker->busy_seconds - lane->loading;
}

static bool finished_in(const Results *results, int32_t run, const Row *row) {
    return row->status != STATUS_PENDING && row->worker >= 0 && (size_t)row->worker < results->worker_count &&
           results->workers[row->worker].run == run &&
           isfinite(row->started + row->load_seconds + row->solve_seconds + row->finished);
}

static int by_worker_then_start(const void *this, const void *that) {
    const Row *a = *(const Row *const *)this, *b = *(const Row *const *)that;
    return a->worker != b->worker ? a->worker - b->worker
                                  : (a->started > b->started) - (a->started < b->started);
}

static void gather_rows(Trial *trial, int32_t run) {
    const Results *results = trial->results;
    trial->whole = true;
    size_t count = 0;
    for (const Row *row = results->rows; row < results->rows + results->row_count; row++) {
        if (finished_in(results, run, row))
            trial->rows[count++] = row;
        else if (row->status != STATUS_FAILED)
            trial->whole = false;
    }
    qsort(trial->rows, count, sizeof(const Row *), by_worker_then_start);
}

static void add_lanes(Trial *trial, int32_t run, Step *steps) {
    size_t next = 0;
    for (size_t worker = 0; worker < trial->results->worker_count; worker++) {
        if (trial->results->workers[worker].run != run)
            continue;
        Lane *lane = &trial->lanes[trial->workers++];
        *lane = (Lane){&trial->results->workers[worker], trial->rows + next};
        Span *spans = trial->spans + STEPS_PER_ROW * next;
        for (; next < trial->row_count && (size_t)trial->rows[next]->worker == worker; next++)
            lane->row_count++;
        measure_lane(lane, steps, spans);
        /* A host's workers are usually neighbours, so looking backwards ends at once. */
        const Lane *same_host = lane;
        while (same_host > trial->lanes &&
               strcmp(same_host[-1].worker->info.host, lane->worker->info.host) != 0)
            same_host--;
        trial->hosts += same_host == trial->lanes;
        trial->mixed |= !workers_alike(&lane->worker->info, &trial->lanes->worker->info);
    }
}

bool trial_measure(Trial *trial, const char *path, const Results *results, int32_t run, Error *error) {
    *trial = (Trial){path, results, &results->runs[run]};
    const bool in_blocks = text_find(schedule_names, trial->run->schedule) == SCHEDULE_STATIC;
    trial->schedule = in_blocks ? SCHEDULE_STATIC : SCHEDULE_DYNAMIC;
    size_t workers = 0;
    for (size_t k = 0; k < results->worker_count; k++)
        workers += results->workers[k].run == run;
    for (size_t k = 0; k < results->row_count; k++)
        trial->row_count += finished_in(results, run, &results->rows[k]);
    if (workers == 0 || trial->row_count == 0 || !(trial->run->seconds > 0 && isfinite(trial->run->seconds)))
        return true;
    trial->lanes = calloc(workers, sizeof *trial->lanes);
    trial->rows = calloc(trial->row_count, sizeof(const Row *));
    trial->spans = calloc(trial->row_count, STEPS_PER_ROW * sizeof *trial->spans);
    Step *steps = calloc(trial->row_count, STEPS_PER_ROW * sizeof *steps);
    const bool ok = trial->lanes && trial->rows && trial->spans && steps;
    if (ok) {
        gather_rows(trial, run);
        add_lanes(trial, run, steps);
    } else {
        trial_free(trial);
    }
    free(steps);
    return ok || fail_memory(error);
}

double trial_finishing(const Trial *trial) {
    const double rest = trial->run->process_seconds - trial->run->startup_seconds - trial->run->seconds;
    return rest < 0 ? 0 : rest;
}

bool trial_building_times(const Trial *trial, BuildingTimes *times, Error *error) {
    const size_t count = trial->row_count;
    double *load = calloc(count, 3 * sizeof *load);
    if (!load)
        return fail_memory(error);
    double *solve = load + count, *latency = solve + count;
    for (size_t k = 0; k < count; k++) {
        load[k] = trial->rows[k]->load_seconds;
        solve[k] = trial->rows[k]->solve_seconds;
        latency[k] = trial->rows[k]->finished - trial->rows[k]->started;
    }
    *times =
        (BuildingTimes){stats_spread(load, count), stats_spread(solve, count), stats_spread(latency, count)};
    free(load);
    return true;
}

/* Each of a rank's workers, which are neighbours, records the whole rank's peak. */
Memory trial_memory(const Trial *trial) {
    Memory memory = {0};
    for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++) {
        const double peak = (double)lane->worker->peak_memory;
        memory.largest_rank = fmax(memory.largest_rank, peak);
        if (lane == trial->lanes || lane[-1].worker->info.rank != lane->worker->info.rank)
            memory.all_ranks += peak;
    }
    return memory.largest_rank > 0 ? memory : (Memory){NAN, NAN};
}

void trial_free(Trial *trial) {
    free(trial->spans);
    free(trial->lanes);
    free(trial->rows);
    *trial = (Trial){0};
}
