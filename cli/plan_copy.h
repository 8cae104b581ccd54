/* Copies plans from any source into a pack or a folder: the work of `pack`, `unpack` and `generate`. */
#pragma once

#include "cli/options/scan_options.h"
#include "master/progress.h"

typedef struct {
    ScanOptions scan;
    const char *target;
    bool to_pack, overwrite;
    ProgressStyle progress;
} CopyOptions;

/* Their targets are in a CopyOptions. */
extern const Option copy_options[];

/* Shows progress, names each faulty plan, and prints the error if there is one. Returns the exit code, and
 * sets `copied` to the number of plans that the target was given. */
ExitCode plan_copy(const Source *source, const CopyOptions *options, size_t *copied);

/* The same from the plans at `data`, with a last line that says what was done. */
ExitCode plan_copy_data(const char *data, const CopyOptions *options);
