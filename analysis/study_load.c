/* From paths to a study's files. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/study.h"
#include "common/files.h"

bool study_add(Study *study, const char *path, Results *results, Error *error) {
    StudyFile *files = realloc(study->files, (study->file_count + 1) * sizeof *files);
    if (!files) {
        results_free(results);
        return fail_memory(error);
    }
    study->files = files;
    StudyFile *file = &files[study->file_count++];
    *file = (StudyFile){.path = strdup(path), .results = *results};
    *results = (Results){0};
    if (!file->path)
        return fail_memory(error);
    /* A partial file cannot vouch for the rows that it lacks, so look back as far as a complete one. */
    for (const StudyFile *other = files; other < file; other++) {
        if (!study_same_work(&file->results, &other->results, error))
            return fail(error,
                        "%s holds different work from %s: %s. Their times do not compare, so assess "
                        "each by itself.",
                        path, other->path, error->message);
        if (results_count(&other->results).pending == 0)
            break;
    }
    return true;
}

/* A file that is named twice would pass for a repeat that agrees perfectly. */
static bool has_file(const Study *study, const char *path) {
    struct stat this, that;
    if (stat(path, &this) != 0)
        return false;
    for (size_t k = 0; k < study->file_count; k++)
        if (stat(study->files[k].path, &that) == 0 && this.st_dev == that.st_dev &&
            this.st_ino == that.st_ino)
            return true;
    return false;
}

static bool add_file(Study *study, const char *path, Notify *notify, Error *error) {
    if (has_file(study, path))
        return true;
    Results results = {0};
    const bool ok = results_load(&results, path, notify, error) && study_add(study, path, &results, error);
    results_free(&results);
    return ok;
}

static int is_result(const struct dirent *entry) {
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".h5") == 0;
}

static bool add_folder(Study *study, const char *folder, Notify *notify, Error *error) {
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_result, versionsort);
    if (count < 0)
        return fail_errno(error, "cannot read the folder %s", folder);
    bool ok =
        count > 0 || fail(error, "%s holds no result files (*.h5). 'heatfarm scale' makes a study.", folder);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int k = 0; k < count; k++) {
        Path path;
        ok = ok && path_format(&path, error, "%s%s%s", folder, slash, entries[k]->d_name) &&
             add_file(study, path.text, notify, error);
        free(entries[k]);
    }
    free(entries);
    return ok;
}

bool study_load(Study *study, char *const *paths, size_t count, Notify *notify, Error *error) {
    *study = (Study){0};
    for (size_t k = 0; k < count; k++) {
        struct stat about;
        const bool folder = stat(paths[k], &about) == 0 && S_ISDIR(about.st_mode);
        if (!(folder ? add_folder : add_file)(study, paths[k], notify, error))
            return false;
    }
    return study_measure(study, error);
}
