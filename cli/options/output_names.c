#include "cli/options/output_names.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/options/option.h"
#include "common/files.h"
#include "plans/ids/list.h"
#include "report/document.h"

static const char *const hdf5_suffixes[] = {".h5", ".hdf5", ".hdf", NULL};
static const char *const other_suffixes[] = {".csv",     ".tsv", ".txt", ".json", ".xls", ".xlsx",
                                             ".parquet", ".npy", ".npz", ".pkl",  ".zip", ".gz",
                                             ".tar",     ".png", ".svg", ".html", ".pdf", NULL};

static bool ends_in(const char *path, const char *const *suffixes) {
    while (*suffixes && !document_is(path, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

static void check_hdf5(const char *path, const char *remedy) {
    if (strcmp(path, "-") == 0)
        option_warn("-o - writes an HDF5 file named '-', not to standard output. %s", remedy);
    else if (ends_in(path, other_suffixes))
        option_warn("%s will be an HDF5 file, despite its name. %s", path, remedy);
}

void output_names_check_result(const char *path) {
    check_hdf5(path, "'heatfarm export' prints its table.");
}

void output_names_check_pack(const char *path) {
    check_hdf5(path, "'heatfarm unpack' writes its plans as .npy files.");
}

void output_names_check_folder(const char *flag, const char *path, const char *contents) {
    if (strcmp(path, "-") == 0 || ends_in(path, hdf5_suffixes) || ends_in(path, other_suffixes))
        option_warn("%s %s makes a folder of that name, with %s.", flag, path, contents);
}

bool output_names_check_input(const char *output, const char *input, Error *error) {
    struct stat about;
    if (!input || !files_are_same(output, input) || stat(output, &about) != 0 || !S_ISREG(about.st_mode))
        return true;
    return fail(error, "writing %s would destroy the input %s. Give -o another name.", output, input);
}

static bool is_in_folder_of_plans(const char *path, const char *folder) {
    return fnmatch("*/@(" IDS_FILE_NAME "|*_domain.npy|*_interior.npy)", path, FNM_EXTMATCH) == 0 &&
           files_are_same(path_folder(path).text, folder);
}

bool output_names_check_data(const char *output, const char *data, const char *ids, Error *error) {
    Path real;
    const bool among_plans = realpath(output, real.text) && is_in_folder_of_plans(real.text, data);
    return output_names_check_input(output, among_plans ? real.text : data, error) &&
           output_names_check_input(output, ids, error);
}
