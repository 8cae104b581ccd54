/* A plan's files: loading, saving and stamping them. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/npy.h"
#include "common/plan.h"
#include "common/random.h"

bool plan_paths(PlanPaths *paths, const char *folder, const char *id, Error *error) {
    return id_check(id, error) &&
           path_format(&paths->domain, error, "%s/%s" PLAN_DOMAIN_SUFFIX, folder, id) &&
           path_format(&paths->interior, error, "%s/%s" PLAN_INTERIOR_SUFFIX, folder, id);
}

static bool read_domain(Plan *plan, NpyFile *file, Error *error) {
    if (file->header.kind == NPY_BOOL)
        return fail(error, "%s holds booleans, not temperatures. Check that it is not the interior's mask.",
                    file->path);
    if (!plan_resize(plan, file->header.rows, file->header.cols, error))
        return fail(error, "cannot load %s: %s", file->path, error->message);
    return npy_read_doubles(file, plan->field, error);
}

static bool read_interior(Plan *plan, NpyFile *file, Error *error) {
    if (file->header.rows != plan->rows || file->header.cols != plan->cols)
        return fail(error, "%s has the shape %d x %d, but its domain has %d x %d. Save both with one shape.",
                    file->path, file->header.rows, file->header.cols, plan->rows, plan->cols);
    return npy_read_mask(file, plan->interior, error);
}

static bool read_file(Plan *plan, const Path *path, bool (*reader)(Plan *, NpyFile *, Error *),
                      Error *error) {
    NpyFile file;
    if (!npy_open(&file, path->text, error))
        return false;
    const bool ok = reader(plan, &file, error);
    npy_close(&file);
    return ok;
}

bool plan_load(Plan *plan, const char *folder, const char *id, const Settings *settings, Error *error) {
    PlanPaths paths;
    if (!plan_paths(&paths, folder, id, error) || !read_file(plan, &paths.domain, read_domain, error) ||
        !read_file(plan, &paths.interior, read_interior, error))
        return false;
    plan_set_walls(plan, settings->warm_wall, settings->cold_wall);
    return plan_count_cells(plan, paths.interior.text, error) &&
           plan_find_magnitude(plan, paths.domain.text, error);
}

/* What is missing, or a folder, is left for plan_load() to explain. */
static bool check_file(const Path *path, Error *error) {
    struct stat about;
    if (stat(path->text, &about) != 0 || S_ISREG(about.st_mode) || S_ISDIR(about.st_mode))
        return true;
    return fail(
        error,
        "%s is a %s, not a regular file, so a run could wait on it for ever. Put the file in its place.",
        path->text,
        S_ISFIFO(about.st_mode)   ? "pipe"
        : S_ISSOCK(about.st_mode) ? "socket"
                                  : "device");
}

bool plan_check_files(const char *folder, const char *id, Error *error) {
    PlanPaths paths;
    return plan_paths(&paths, folder, id, error) && check_file(&paths.domain, error) &&
           check_file(&paths.interior, error);
}

/* Synced before it is renamed, because the journal will soon say that this building is done. */
static bool write_field(const Plan *plan, int descriptor, const char *path, Error *error) {
    const bool ok =
        (npy_write_doubles(descriptor, plan->field, plan->rows, plan->cols) && fdatasync(descriptor) == 0) ||
        fail_errno(error, "cannot write %s", path);
    return (close(descriptor) == 0 || fail_errno(error, "cannot write %s", path)) && ok;
}

bool plan_save_field(const Plan *plan, const char *folder, const char *id, Error *error) {
    /* Thread numbers repeat from node to node, but not in the same microsecond. */
    const uint64_t writer = random_mix((uint64_t)(clock_unix() * 1e6)) ^ (uint64_t)gettid();
    Path path, draft;
    if (!id_check(id, error) || !path_format(&path, error, "%s/%s" PLAN_FIELD_SUFFIX, folder, id) ||
        !path_format(&draft, error, "%s/.%s_field.%016llx.part", folder, id, (unsigned long long)writer))
        return false;
    const int descriptor = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_errno(error, "cannot write %s", path.text);
    const bool ok = write_field(plan, descriptor, path.text, error) &&
                    (rename(draft.text, path.text) == 0 || fail_errno(error, "cannot write %s", path.text));
    if (!ok)
        unlink(draft.text);
    return ok;
}

void plan_remove_drafts(const char *folder, const IdIndex *buildings) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (fnmatch(".*_field.+([0-9a-f]).part", name, FNM_EXTMATCH) != 0)
            continue;
        char id[sizeof entry->d_name];
        snprintf(id, sizeof id, "%.*s", (int)(strrchr(name, '_') - name) - 1, name + 1);
        if (id_index_find(buildings, id) >= 0)
            unlinkat(dirfd(listing), name, 0);
    }
    closedir(listing);
}

static int64_t count_mask(NpyFile *file) {
    enum { WORTH_READING = 2048 * 2048 };
    const int64_t area = (int64_t)file->header.rows * file->header.cols;
    if (area > WORTH_READING)
        return area;
    uint8_t *mask = malloc((size_t)area);
    Error unread;
    uint32_t cells = 0;
    if (mask && npy_read_mask(file, mask, &unread))
        for (int64_t cell = 0; cell < area; cell++)
            cells += mask[cell];
    free(mask);
    return cells;
}

int64_t plan_size(const char *folder, const char *id) {
    PlanPaths paths;
    struct stat about;
    NpyFile file;
    Error unread;
    if (!plan_paths(&paths, folder, id, &unread) || stat(paths.interior.text, &about) != 0 ||
        !S_ISREG(about.st_mode) || !npy_open(&file, paths.interior.text, &unread))
        return 0;
    const int64_t cells = count_mask(&file);
    npy_close(&file);
    return cells;
}

/* Result files record stamps, so this recipe never changes. */
static bool stamp_file(uint64_t *stamp, const Path *path) {
    struct stat about;
    if (stat(path->text, &about) != 0)
        return false;
    const int64_t facts[] = {about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
    for (size_t k = 0; k < COUNT_OF(facts); k++)
        *stamp = random_mix(*stamp + (uint64_t)facts[k]);
    return true;
}

uint64_t plan_stamp(const char *folder, const char *id) {
    PlanPaths paths;
    Error ignored;
    uint64_t stamp = 1;
    if (!plan_paths(&paths, folder, id, &ignored) || !stamp_file(&stamp, &paths.domain) ||
        !stamp_file(&stamp, &paths.interior))
        return 0;
    return stamp ? stamp : 1;
}
