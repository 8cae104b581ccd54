/* Reads the table of another program, so that it can be compared. docs/study.md has the rules. */
#pragma once

#include "results/columns.h"

/* The columns that follow the ID. */
enum { STATISTICS = MAIN_COLUMNS - 1 };

static inline const Column *statistic_column(int statistic) {
    return id_column + 1 + statistic;
}

/* Fills the empty `results` with a row for each building, and nothing else. A row that lacks a number is
 * failed; a statistic that has no column is NaN in every row. `known` holds the IDs that the table is likely
 * to have, which settles doubtful spellings. `path` may be a pipe. Call results_free() either way. */
bool results_import(Results *results, const char *path, const IdIndex *known, Notify *notify, Error *error);
