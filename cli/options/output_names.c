#include "cli/options/output_names.h"

#include <string.h>

#include "cli/options/option.h"
#include "report/document.h"

#define EXPORT_REMEDY "'heatfarm export' prints its table."

static const char *const hdf5_suffixes[] = {".h5", ".hdf5", ".hdf", NULL};
static const char *const other_suffixes[] = {".csv",     ".tsv", ".txt", ".json", ".xls", ".xlsx",
                                             ".parquet", ".npy", ".npz", ".pkl",  ".zip", ".gz",
                                             ".tar",     ".png", ".svg", ".html", ".pdf", NULL};

static bool ends_in(const char *path, const char *const *suffixes) {
    while (*suffixes && !document_is(path, *suffixes))
        suffixes++;
    return *suffixes != NULL;
}

void output_names_check_result(const char *path) {
    if (strcmp(path, "-") == 0)
        option_warn("-o - writes an HDF5 file named '-', not to standard output. " EXPORT_REMEDY);
    else if (ends_in(path, other_suffixes))
        option_warn("%s will be an HDF5 file, despite its name. " EXPORT_REMEDY, path);
}

void output_names_check_folder(const char *flag, const char *path, const char *contents) {
    if (strcmp(path, "-") == 0 || ends_in(path, hdf5_suffixes) || ends_in(path, other_suffixes))
        option_warn("%s %s makes a folder of that name, with %s.", flag, path, contents);
}
