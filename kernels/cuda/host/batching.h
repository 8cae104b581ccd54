/* When to launch, and how much to load ahead. Pure arithmetic: it knows no thread, clock or GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int streams;   /* launches in flight */
    int most;      /* buildings in a launch */
    bool adaptive; /* if not, a launch waits for `most` */
    int blocks;    /* that the GPU runs at once */
} Batching;

/* Buildings on the GPU that wait for a launch. */
typedef struct {
    size_t count, block_slots;
    double oldest, newest; /* the times at which they came */
} Backlog;

/* `batch` and `streams` are the user's, or 0. */
Batching batching_choose(int batch, int streams, int blocks);

/* The time from which the backlog should be launched: -infinity for at once, +infinity if it is empty.
 * `more_coming` says whether waiting can make it grow. */
double batching_due(const Batching *batching, const Backlog *backlog, bool more_coming);

/* Whether a batch of `count` buildings with `block slots` in all should also take one with `more` block
 * slots. */
bool batching_takes(const Batching *batching, size_t count, size_t block_slots, size_t more);

/* Whether to load another building. What is not loaded can still be recalled for other workers. */
bool batching_wants_more(const Batching *batching, const Backlog *backlog);

/* See WorkerInfo. Both suppose buildings like the real ones. */
int batching_width(const Batching *batching);
int batching_prefetch_depth(const Batching *batching, int loaders);
