#include "cli/scale_folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "results/plan_check.h"

Short scale_run_name(ScaleRun run) {
    Short name;
    snprintf(name.text, sizeof name.text, "%s-w%d-r%d.h5", schedule_names[run.schedule], run.workers,
             run.repeat);
    return name;
}

bool scale_run_is_made(const char *path) {
    Results results = {0};
    Error unreadable;
    const bool made = access(path, F_OK) == 0 && results_load(&results, path, message, &unreadable) &&
                      results.run_count == 1 && results_count(&results).pending == 0;
    results_free(&results);
    return made;
}

typedef bool Visitor(const char *path, void *context, Error *error);

static int names_a_run(const struct dirent *entry) {
    return fnmatch("@(static|dynamic)-w+([0-9])-r+([0-9]).h5?(.journal)", entry->d_name, FNM_EXTMATCH) == 0;
}

static bool is_journal(const char *path) {
    return fnmatch("*.journal", path, 0) == 0;
}

static bool visit_runs(const char *folder, Visitor *visit, void *context, Error *error) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, names_a_run, versionsort);
    if (count < 0)
        return fail_errno(error, "cannot list the folder %s", folder);
    bool ok = true;
    for (int k = 0; k < count; k++) {
        Path path;
        ok = ok && path_format(&path, error, "%s/%s", folder, entries[k]->d_name) &&
             visit(path.text, context, error);
        free(entries[k]);
    }
    free(entries);
    return ok;
}

static bool refuse(const char *path, void *context, Error *error) {
    (void)path;
    return fail(error, "%s already holds a study. Add --resume to finish it, or --overwrite to start again.",
                (const char *)context);
}

typedef struct {
    const Results *wanted;
    const Source *source;
} StudyWork;

static bool same_plans(const Results *earlier, const Source *source, Error *error) {
    PlanVerdict *verdicts = plan_check(earlier, source, message, error);
    bool same = verdicts != NULL;
    for (size_t k = 0; same && k < earlier->row_count; k++)
        same = verdicts[k].match != PLAN_DIFFERENT ||
               fail(error, "building %s has another plan than in %s", earlier->rows[k].id, source->name);
    free(verdicts);
    return same;
}

static bool compare(const char *path, void *context, Error *error) {
    const StudyWork *work = context;
    /* A run that left only its journal is made again anyway. */
    if (is_journal(path))
        return true;
    Results earlier = {0};
    bool ok = results_load(&earlier, path, message, error);
    if (ok && !(study_same_work(&earlier, work->wanted, error) && same_plans(&earlier, work->source, error)))
        ok =
            fail(error,
                 "%s is of other work than this study: %s. Give the same plans and options as before, or use "
                 "--overwrite or another folder.",
                 path, error->message);
    results_free(&earlier);
    return ok;
}

bool scale_folder_check(const FarmOptions *options, const Results *wanted, Error *error) {
    if (options->overwrite)
        return true;
    StudyWork work = {.wanted = wanted, .source = options->job.source};
    return options->resume ? visit_runs(options->output, compare, &work, error)
                           : visit_runs(options->output, refuse, (void *)options->output, error);
}

static bool add_to_study(const char *path, void *study, Error *error) {
    Results results = {0};
    return is_journal(path) ||
           (results_load(&results, path, message, error) && study_add(study, path, &results, error));
}

bool scale_folder_load(const char *folder, Study *study, Error *error) {
    return visit_runs(folder, add_to_study, study, error) && study_measure(study, error);
}

static bool remove_file(const char *path, void *context, Error *error) {
    (void)context;
    return unlink(path) == 0 || fail_errno(error, "cannot remove %s", path);
}

bool scale_folder_clear(const char *folder, Error *error) {
    return visit_runs(folder, remove_file, NULL, error);
}
