/* Warns of an output's name that promises something other than what is written there, and refuses one that
 * is an input's. */
#pragma once

#include "common/error.h"

/* For a result file and a pack, which are HDF5 whatever their names. */
void output_names_check_result(const char *path);
void output_names_check_pack(const char *path);

/* For the folder that `flag` names. `contents` is what it gets, as in "a .npy file per building". */
void output_names_check_folder(const char *flag, const char *path, const char *contents);

/* Fails if `output` leads to the same file as `input`, which may be NULL. */
bool output_names_check_input(const char *output, const char *input, Error *error);

/* The same for all that plans are read from: DATA, its files if it is a folder, and the file of --ids. */
bool output_names_check_data(const char *output, const char *data, const char *ids, Error *error);
