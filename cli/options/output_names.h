/* Warns of an output's name that promises something other than what is written there. */
#pragma once

/* For a result file, which is HDF5 whatever its name. */
void output_names_check_result(const char *path);

/* For the folder that `flag` names. `contents` is what it gets, as in "a .npy file per building". */
void output_names_check_folder(const char *flag, const char *path, const char *contents);
