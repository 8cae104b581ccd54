/* The performance assessment of a study, in three forms. docs/report.md says what is in it. */
#pragma once

#include <stdio.h>

#include "analysis/findings.h"
#include "analysis/forecast.h"
#include "analysis/scores.h"

/* Zeroed is empty. It borrows its study. */
typedef struct {
    const Study *study;
    Finding *findings;
    Scorecard *scorecards; /* the first is of the run that the first finding is about */
    size_t finding_count, scorecard_count;
    Forecast forecast;
} Report;

/* `forecast` may hold no counts. Call report_free() either way. */
bool report_make(Report *report, const Study *study, const WorkerCounts *forecast, Error *error);
void report_free(Report *report);

bool report_print(const Report *report, FILE *out, Error *error);
bool report_print_json(const Report *report, FILE *out, Error *error);

/* One page that needs no other file, no script and no network. */
bool report_save_page(const Report *report, const char *path, Error *error);
