/* One line after a run, if it could have been much faster. */
#pragma once

#include "cli/options/farm_options.h"

/* Goes by the last run in `results`. It starts CUDA only to confirm a hint about a GPU. */
void hints_print(const FarmOptions *options, const Results *results);
