/* What `run` and `whatif` share: one round of the farm into one result file, and its summary. */
#pragma once

#include "cli/options/farm_options.h"

/* The options of both, beside the farm's. Their targets are in a FarmOptions. */
extern const Option run_driver_options[];

/* The whole life of a rank, as driver_run(). */
ExitCode run_driver_main(const FarmOptions *options, char **argv);
