/* A result as text for other tools. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "results/results.h"

typedef struct {
    bool all_columns; /* not just the ID and its four statistics */
    bool all_rows;    /* not just the solved */
} Selection;

/* With a header. No spreadsheet takes its text for a formula, and it reads back as an ID list. */
void export_csv(const Results *results, Selection selection, FILE *out);

/* An array of objects, one a row. */
void export_json(const Results *results, Selection selection, FILE *out);

/* The timeline in Chrome's trace format: a process for each rank of each run, a thread for each worker,
 * and a slice for each building. */
bool export_trace(const Results *results, FILE *out, Error *error);
