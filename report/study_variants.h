/* The table of times that `compare` and the report share: a row for each result or variant. */
#pragma once

#include "analysis/comparison.h"
#include "common/formats/json.h"
#include "report/text_table.h"

/* Of a measured comparison with a baseline. */
TextTable comparison_times_table(const Comparison *comparison);

/* Adds to a text list what a reader must know of that table, such as what the energy counters cover. */
void comparison_times_remarks(const Comparison *comparison, Buffer *remarks);

/* An array with an object for each row. */
void comparison_write_times(const Comparison *comparison, Json *json, const char *key);

/* The same three for a study's machines, the fastest first or else in the order of their files. Speedups
 * and answers are against the first. A lack of memory marks the table or the remarks as failed. */
TextTable study_variants_table(const Study *study, bool fastest_first);
void study_variants_remarks(const Study *study, bool fastest_first, Buffer *remarks);
bool study_write_variants(const Study *study, bool fastest_first, Json *json, const char *key, Error *error);
