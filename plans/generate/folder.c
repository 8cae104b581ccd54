/* Writes generated plans as a folder in the real format. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "plans/folder.h"
#include "plans/generate/generate.h"
#include "plans/ids/list.h"
#include "plans/npy/npy.h"

static bool is_data(const char *name) {
    return strcmp(name, IDS_FILE_NAME) == 0 || fnmatch("*" PLAN_DOMAIN_SUFFIX, name, 0) == 0 ||
           fnmatch("*" PLAN_INTERIOR_SUFFIX, name, 0) == 0;
}

/* Even plans under other names count: a new ID list would hide them from `run`. */
static bool check_unused(const char *folder, Error *error) {
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_errno(error, "cannot list the folder %s", folder);
    const struct dirent *entry;
    while ((entry = readdir(listing)) && !is_data(entry->d_name))
        continue;
    const bool ok =
        !entry || fail(error,
                       "%s already holds plans (%s). Choose another folder, or add --overwrite to "
                       "replace its ID list and any plans with the same IDs.",
                       folder, entry->d_name);
    closedir(listing);
    return ok;
}

/* An old file is unlinked, not truncated, since it may be a link to someone's only copy. */
static int create(const Path *path, bool overwrite) {
    if (overwrite && unlink(path->text) != 0 && errno != ENOENT)
        return -1;
    return open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* Closes what create() gave, and removes a file that is not whole. */
static bool finish(int descriptor, bool written, const Path *path, Error *error) {
    bool ok = written || fail_errno(error, "cannot write %s", path->text);
    if (descriptor < 0)
        return false;
    if (close(descriptor) != 0 && ok)
        ok = fail_errno(error, "cannot write %s", path->text);
    if (!ok)
        unlink(path->text);
    return ok;
}

static bool write_list(const char *folder, const GenerateOptions *options, Error *error) {
    Buffer list = {0};
    for (int number = 1; number <= options->count; number++)
        buffer_printf(&list, "%d\n", number);
    Path path;
    bool ok = (!list.failed || fail_memory(error)) && path_format(&path, error, "%s/" IDS_FILE_NAME, folder);
    if (ok) {
        const int file = create(&path, options->overwrite);
        ok = finish(file, file >= 0 && files_write_all(file, list.data, list.size), &path, error);
    }
    buffer_free(&list);
    return ok;
}

static bool write_plan(const Plan *plan, const char *folder, int number, bool overwrite, Error *error) {
    char id[16];
    snprintf(id, sizeof id, "%d", number);
    PlanPaths paths;
    if (!plan_paths(&paths, folder, id, error))
        return false;
    int file = create(&paths.domain, overwrite);
    if (!finish(file, file >= 0 && npy_write_doubles(file, plan->field, plan->rows, plan->cols),
                &paths.domain, error))
        return false;
    file = create(&paths.interior, overwrite);
    return finish(file, file >= 0 && npy_write_mask(file, plan->interior, plan->rows, plan->cols),
                  &paths.interior, error);
}

bool generate_folder(const char *folder, const GenerateOptions *options, Error *error) {
    Plan plan = {0};
    /* The list comes first, so that if this is cut short, the plans that are missing do not go unnoticed. */
    bool ok = plan_resize(&plan, options->size, options->size, error) && files_make_folder(folder, error) &&
              (options->overwrite || check_unused(folder, error)) && write_list(folder, options, error);
    for (int number = 1; ok && number <= options->count; number++)
        ok = generate_plan(&plan, options->seed, number, options->size, error) &&
             write_plan(&plan, folder, number, options->overwrite, error);
    plan_free(&plan);
    return ok;
}
