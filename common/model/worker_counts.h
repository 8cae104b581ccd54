/* Numbers of workers to measure or to forecast, ascending and distinct. Zeroed is empty. */
#pragma once

#include <stdbool.h>

enum { WORKER_COUNT_LIMIT = 64 };

typedef struct {
    int workers[WORKER_COUNT_LIMIT];
    int count;
} WorkerCounts;

/* Fails if that would make more than `most_counts`, which is WORKER_COUNT_LIMIT or less. */
bool worker_counts_add(WorkerCounts *counts, int workers, int most_counts);

/* Adds each number of a list such as "1,2,4". Fails unless all are from 1 to `most_workers`. */
bool worker_counts_parse(WorkerCounts *counts, const char *text, int most_counts, int most_workers);
