#include "plans/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/random.h"
#include "common/text.h"
#include "plans/base.h"
#include "plans/ids/draft.h"
#include "plans/ids/list.h"
#include "plans/npy/npy.h"

typedef struct {
    Source base;
    PipePolicy pipes;
} Folder;

bool plan_paths(PlanPaths *paths, const char *folder, const char *id, Error *error) {
    return id_check(id, error) &&
           path_format(&paths->domain, error, "%s/%s" PLAN_DOMAIN_SUFFIX, folder, id) &&
           path_format(&paths->interior, error, "%s/%s" PLAN_INTERIOR_SUFFIX, folder, id);
}

static bool draft_names(IdDraft *draft, DIR *folder, Error *error) {
    const size_t suffix = strlen(PLAN_DOMAIN_SUFFIX);
    size_t forks = 0;
    const struct dirent *entry;
    while (errno = 0, (entry = readdir(folder))) {
        const char *name = entry->d_name;
        const size_t length = strlen(name);
        if (length < suffix || strcmp(name + length - suffix, PLAN_DOMAIN_SUFFIX) != 0)
            continue;
        if (length >= suffix + 2 && strncmp(name, "._", 2) == 0)
            forks++;
        else if (!id_draft_add(draft, (Slice){name, name + length - suffix}, error))
            return false;
    }
    if (errno != 0)
        return fail_errno(error, "cannot list the folder %s", draft->name);
    if (forks > 0)
        buffer_printf(draft->warnings, "%s: skipped %zu file%s named ._*, in which macOS keeps metadata.\n",
                      draft->name, forks, text_plural(forks));
    return true;
}

static int by_bytes(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static bool load_names(IdList *list, const char *folder, Buffer *warnings, Error *error) {
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_errno(error, "cannot list the folder %s", folder);
    IdDraft draft = {.name = folder, .warnings = warnings};
    const bool ok = id_draft_finish(&draft, list, draft_names(&draft, listing, error), error);
    closedir(listing);
    if (ok)
        qsort(list->ids, list->count, sizeof *list->ids, by_bytes);
    return ok;
}

static bool check_folder(const char *folder, Error *error) {
    struct stat about;
    if (stat(folder, &about) == 0 && !S_ISDIR(about.st_mode))
        return fail(error, "%s is not a folder. Name the folder that holds the plans.", folder);
    return access(folder, X_OK) == 0 || fail_errno(error, "cannot read the folder %s", folder);
}

static bool folder_list(const Source *source, const char *file, IdList *list, Notify *notify, Error *error) {
    const char *folder = source->name;
    *list = (IdList){0};
    Path usual;
    if (!check_folder(folder, error) || !path_format(&usual, error, "%s/" IDS_FILE_NAME, folder))
        return false;
    /* A broken link is a list that cannot be read, not leave to take every plan. */
    struct stat about;
    if (!file && (lstat(usual.text, &about) == 0 || errno != ENOENT))
        file = usual.text;
    if (file)
        return ids_read_file(list, file, source, notify, error);
    Buffer warnings = {0};
    const bool ok = load_names(list, folder, &warnings, error);
    if (ok)
        ids_notify(&warnings, notify);
    buffer_free(&warnings);
    return ok;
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

/* What is missing, or a folder, is left for reading to explain. */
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

static bool folder_load(const Source *source, const char *id, const Settings *settings, Plan *plan,
                        Error *error) {
    PlanPaths paths;
    if (!plan_paths(&paths, source->name, id, error))
        return false;
    if (((const Folder *)source)->pipes == PIPES_REFUSED &&
        !(check_file(&paths.domain, error) && check_file(&paths.interior, error)))
        return false;
    if (!read_file(plan, &paths.domain, read_domain, error) ||
        !read_file(plan, &paths.interior, read_interior, error))
        return false;
    plan_find_runs(plan);
    return plan_prepare(plan, settings, paths.domain.text, paths.interior.text, error);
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

static int64_t folder_size(const Source *source, const char *id, SizeKind kind) {
    PlanPaths paths;
    struct stat about;
    NpyFile file;
    Error unread;
    if (!plan_paths(&paths, source->name, id, &unread) || stat(paths.interior.text, &about) != 0 ||
        !S_ISREG(about.st_mode))
        return 0;
    if (kind == SIZE_GRID) /* a mask has a byte or more per cell */
        return about.st_size < PLAN_CELL_LIMIT ? about.st_size : PLAN_CELL_LIMIT;
    if (!npy_open(&file, paths.interior.text, &unread))
        return 0;
    const int64_t cells = count_mask(&file);
    npy_close(&file);
    return cells;
}

/* A stamp hashes both files' sizes and modification times. Result files record stamps, so this recipe never
 * changes. */
static bool stamp_file(uint64_t *stamp, const Path *path) {
    struct stat about;
    if (stat(path->text, &about) != 0)
        return false;
    const int64_t facts[] = {about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec};
    for (size_t k = 0; k < COUNT_OF(facts); k++)
        *stamp = random_mix(*stamp + (uint64_t)facts[k]);
    return true;
}

static uint64_t folder_stamp(const Source *source, const char *id) {
    PlanPaths paths;
    Error ignored;
    uint64_t stamp = 1;
    if (!plan_paths(&paths, source->name, id, &ignored) || !stamp_file(&stamp, &paths.domain) ||
        !stamp_file(&stamp, &paths.interior))
        return 0;
    return stamp ? stamp : 1;
}

static Path folder_locate(const Source *source, const char *id) {
    PlanPaths paths;
    Error unusable;
    if (!plan_paths(&paths, source->name, id, &unusable))
        text_copy(paths.domain.text, sizeof paths.domain.text, id);
    return paths.domain;
}

static void folder_destroy(Source *source) {
    free(source);
}

Source *folder_open(const char *path, PipePolicy pipes, Error *error) {
    static const SourceType type = {.list = folder_list,
                                    .load = folder_load,
                                    .size = folder_size,
                                    .stamp = folder_stamp,
                                    .locate = folder_locate,
                                    .destroy = folder_destroy};
    Source *source = source_create(&type, sizeof(Folder), path, error);
    if (source)
        ((Folder *)source)->pipes = pipes;
    return source;
}
