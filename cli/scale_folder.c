#include "cli/scale_folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/study.h"

Short scale_run_name(ScaleRun run) {
    Short name;
    snprintf(name.text, sizeof name.text, "%s-w%d-r%d.h5", schedule_names[run.schedule], run.workers,
             run.repeat);
    return name;
}

bool scale_run_is_made(const char *path) {
    Results results = {0};
    Error unreadable;
    const bool made = access(path, F_OK) == 0 && results_load(&results, path, &unreadable) &&
                      results.run_count == 1 && results_count(&results).pending == 0;
    results_free(&results);
    return made;
}

typedef bool Visitor(const char *path, const void *context, Error *error);

static bool visit_runs(const char *folder, Visitor *visit, const void *context, Error *error) {
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_errno(error, "cannot list the folder %s", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        Path path;
        if (fnmatch("@(static|dynamic)-w+([0-9])-r+([0-9]).h5?(.journal)", entry->d_name, FNM_EXTMATCH) == 0)
            ok =
                path_format(&path, error, "%s/%s", folder, entry->d_name) && visit(path.text, context, error);
    }
    closedir(listing);
    return ok;
}

static bool refuse(const char *path, const void *context, Error *error) {
    (void)path;
    return fail(error, "%s already holds a study. Add --resume to finish it, or --overwrite to start again.",
                (const char *)context);
}

static bool compare(const char *path, const void *wanted, Error *error) {
    /* A run that left only its journal is made again anyway. */
    if (fnmatch("*.journal", path, 0) == 0)
        return true;
    Results earlier = {0};
    const bool ok = results_load(&earlier, path, error) &&
                    (study_same_work(&earlier, wanted, error) ||
                     fail(error,
                          "%s is of other work than this study: %s. Give the same options as before, or use "
                          "--overwrite or another folder.",
                          path, error->message));
    results_free(&earlier);
    return ok;
}

bool scale_folder_check(const FarmOptions *options, const Results *wanted, Error *error) {
    if (options->overwrite)
        return true;
    return options->resume ? visit_runs(options->output, compare, wanted, error)
                           : visit_runs(options->output, refuse, options->output, error);
}

static bool remove_file(const char *path, const void *context, Error *error) {
    (void)context;
    return unlink(path) == 0 || fail_errno(error, "cannot remove %s", path);
}

bool scale_folder_clear(const char *folder, Error *error) {
    return visit_runs(folder, remove_file, NULL, error);
}
