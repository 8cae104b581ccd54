/* The study's answers over the solved buildings of a result. */
#pragma once

#include <stdio.h>

#include "results/results.h"

/* For people. `brief` keeps to the counts and the answers, as at the end of a run. */
bool summary_print(const Results *results, bool brief, FILE *out, Error *error);

bool summary_print_json(const Results *results, FILE *out, Error *error);
