/* A run's length and its workers' totals, from the rows. */
#include <math.h>
#include <stdlib.h>

#include "common/buffer.h"
#include "results/results.h"

typedef struct {
    int32_t worker;
    double from, to;
} Span;

static int by_worker_and_time(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return a->worker != b->worker ? a->worker - b->worker : (a->from > b->from) - (a->from < b->from);
}

static void add_span(Buffer *spans, Span span) {
    if (span.to > span.from) /* which leaves out NaN too */
        buffer_append(spans, &span, sizeof span);
}

/* Adds to each worker the time that at least one of its spans covers. */
static void add_covered_time(Results *results, Span *spans, size_t count) {
    qsort(spans, count, sizeof *spans, by_worker_and_time);
    double covered_until = -INFINITY;
    for (size_t k = 0; k < count; k++) {
        if (k > 0 && spans[k].worker != spans[k - 1].worker)
            covered_until = -INFINITY;
        if (spans[k].to <= covered_until)
            continue;
        results->workers[spans[k].worker].busy_seconds += spans[k].to - fmax(spans[k].from, covered_until);
        covered_until = spans[k].to;
    }
}

bool results_total_run(Results *results, int32_t run, Error *error) {
    for (size_t k = 0; k < results->worker_count; k++) {
        if (results->workers[k].run == run) {
            results->workers[k].buildings = 0;
            results->workers[k].busy_seconds = 0;
        }
    }
    results->runs[run].seconds = 0;
    Buffer spans = {0};
    for (size_t k = 0; k < results->row_count; k++) {
        const Row *row = &results->rows[k];
        if (row->run != run || row->status == STATUS_PENDING)
            continue;
        results->runs[run].seconds = fmax(results->runs[run].seconds, row->finished);
        if (row->worker < 0)
            continue;
        WorkerRecord *worker = &results->workers[row->worker];
        worker->buildings++;
        if (worker->info.device == DEVICE_CPU) {
            worker->busy_seconds += fmax(row->load_seconds, 0) + fmax(row->solve_seconds, 0);
        } else { /* its buildings overlap, and each may wait between loading and solving */
            add_span(&spans, (Span){row->worker, row->started, row->started + row->load_seconds});
            add_span(&spans, (Span){row->worker, row->finished - row->solve_seconds, row->finished});
        }
    }
    const bool ok = !spans.failed || fail_memory(error);
    if (ok && spans.size > 0)
        add_covered_time(results, (void *)spans.data, spans.size / sizeof(Span));
    buffer_free(&spans);
    return ok;
}
