/* What `run` and `scale` share: bringing a farm up and down, and one round into one result file. */
#pragma once

#include "cli/options/farm_options.h"
#include "common/model/ids.h"

typedef struct Launch Launch;

struct Launch {
    /* The command sets these, and zeroes the rest. Its functions are called on rank 0 only. */
    FarmOptions options;
    char **argv;
    bool (*prepare)(Launch *launch, Error *error); /* once the IDs are read, before any solver is opened */
    ExitCode (*lead)(Launch *launch);              /* once all is ready; not if anything failed before */
    void (*finish)(Launch *launch);                /* in any case, before the ranks part; may be NULL */

    Farm *farm;
    IdList ids;
    size_t listed;  /* IDs before --first */
    double began;   /* on clock_now() */
    double startup; /* seconds from then until the farm was ready */
    bool begun;     /* a journal; before that, there is nothing of this launch to resume */
};

/* The whole life of a rank. Returns its exit code, which is 0 on every rank but the first. */
ExitCode launch_farm(Launch *launch);

/* The settings, the listing and a pending row for each building to solve. */
bool launch_wanted(const Launch *launch, Results *wanted, Error *error);

/* Claims the result file at `path` for those rows. */
Output *launch_claim(const Launch *launch, const char *path, OutputMode mode, Error *error);

/* Solves what the output lacks on the first `workers` workers, and publishes it, whole or not.
 * Errors are printed, and make it ROUND_FAILED. */
RoundEnd launch_round(Launch *launch, Output *output, const Policy *policy, int workers);

/* Prints the error and returns ROUND_FAILED. */
RoundEnd launch_failed(const Error *error);

/* Prints the command that carries on, after the words `lead_in`, if anything has begun. */
void launch_say_resume(const Launch *launch, const char *lead_in);
