/* results_load(), for those in this folder who have the paths, and for whom nothing is no failure. */
#pragma once

#include "common/ids.h"
#include "results/paths.h"
#include "results/results.h"

/* If there is neither a file nor a journal that holds anything, clears `found` and succeeds. */
bool results_load_any(Results *results, const ResultPaths *paths, bool *found, Error *error);

/* Fills the empty `index` with the places of the rows that have an ID. */
bool results_index(const Results *results, IdIndex *index, Error *error);
