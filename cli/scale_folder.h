/* The folder of a scaling study: one result file per run, named as in dynamic-w4-r1.h5. */
#pragma once

#include "analysis/study.h"
#include "cli/options/scale_options.h"

Short scale_run_name(ScaleRun run);

/* Whether the file holds a whole run, made in one go. Only such a run can be timed. */
bool scale_run_is_made(const char *path);

/* Without --resume or --overwrite, refuses a folder with runs in it. With --resume, refuses runs of
 * other work than `wanted`, or of other plans than the job's. Changes nothing. */
bool scale_folder_check(const FarmOptions *options, const Results *wanted, Error *error);

/* Loads the study's result files, and no other file. Call study_free() either way. */
bool scale_folder_load(const char *folder, Study *study, Error *error);

/* Removes the study's result files and journals, and no other file. */
bool scale_folder_clear(const char *folder, Error *error);
