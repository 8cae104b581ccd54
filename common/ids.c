/* Where a list comes from, a file or a folder's names, and how its draft becomes an IdList. */
#include "common/ids.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/encoding.h"
#include "common/files.h"
#include "common/ids_draft.h"
#include "common/plan.h"
#include "common/signature.h"
#include "common/text.h"

enum { LIST_BYTE_LIMIT = 1 << 30 };

static bool refuse_for_memory(const char *name, Error *error) {
    return fail(error, "out of memory for the IDs in %s. Ask for more memory, or split the list.", name);
}

bool id_draft_add(IdDraft *draft, Slice id, Error *error) {
    if (draft->count == ID_LIMIT)
        return fail(error, "%s has more than %d IDs, the limit. Split it.", draft->name, ID_LIMIT);
    id_store(&draft->text, id);
    draft->count++;
    return !draft->text.failed || refuse_for_memory(draft->name, error);
}

static bool keep_distinct(IdList *list, const IdDraft *draft, Error *error) {
    IdIndex seen = {0};
    const char *first_repeat = NULL, *id = list->text;
    bool ok = true;
    for (size_t k = 0; ok && k < draft->count; k++, id += strlen(id) + 1) {
        if (id_index_find(&seen, id) < 0) {
            ok = id_index_add(&seen, id, list->count, error);
            list->ids[list->count++] = id;
        } else if (!first_repeat) {
            first_repeat = id;
        }
    }
    id_index_free(&seen);
    const size_t repeats = draft->count - list->count;
    if (ok && first_repeat)
        buffer_printf(draft->warnings, "%s has %zu duplicate ID%s, starting with '%s'. Each is taken once.\n",
                      draft->name, repeats, text_plural(repeats), first_repeat);
    return ok;
}

/* Takes over the draft's text, and leaves the list empty unless `ok` and all goes well. */
static bool finish(IdList *list, IdDraft *draft, bool ok, Error *error) {
    *list = (IdList){.text = draft->text.data};
    if (ok) {
        list->ids = calloc(draft->count + 1, sizeof *list->ids);
        ok = (list->ids && keep_distinct(list, draft, error) && !draft->warnings->failed) ||
             refuse_for_memory(draft->name, error);
    }
    if (!ok)
        ids_free(list);
    return ok;
}

bool ids_parse(IdList *list, const void *bytes, size_t size, const char *name, const char *folder,
               Buffer *warnings, Error *error) {
    *list = (IdList){0};
    const char *what = signature_describe(bytes, size);
    if (what)
        return fail(error, "%s is %s, not a list of IDs. %s", name, what,
                    signature_remedy(bytes, size, "Save or export the IDs as plain text or CSV."));
    Buffer text = {0};
    if (encoding_to_utf8(bytes, size, &text) == ENCODING_WINDOWS_1252)
        buffer_printf(warnings,
                      "%s is not UTF-8, so it is read as Windows-1252. If that is wrong, save it as UTF-8.\n",
                      name);
    IdDraft draft = {.name = name, .folder = folder, .warnings = warnings};
    const char *begin = buffer_text(&text);
    const bool ok = text.failed ? refuse_for_memory(name, error)
                                : id_draft_read(&draft, (Slice){begin, begin + text.size}, error);
    buffer_free(&text);
    return finish(list, &draft, ok, error);
}

static bool load_file(IdList *list, const char *path, const char *folder, Buffer *warnings, Error *error) {
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && S_ISDIR(about.st_mode))
        return fail(error, "%s is a folder, not a list of IDs. Name a text file with one ID a line.", path);
    if (exists && about.st_size > LIST_BYTE_LIMIT)
        return fail(error, "%s is over 1 GiB, the limit for a list of IDs. Check that it is the right file.",
                    path);
    Buffer bytes = {0};
    const bool ok = files_read(path, LIST_BYTE_LIMIT, &bytes, error) &&
                    ids_parse(list, buffer_text(&bytes), bytes.size, path, folder, warnings, error);
    buffer_free(&bytes);
    return ok;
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
    const bool ok = finish(list, &draft, draft_names(&draft, listing, error), error);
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

bool ids_load(IdList *list, const char *folder, const char *file, Error *error) {
    *list = (IdList){0};
    Path usual;
    if (!check_folder(folder, error) || !path_format(&usual, error, "%s/" IDS_FILE_NAME, folder))
        return false;
    /* A broken link is a list that cannot be read, not leave to take every plan. */
    struct stat about;
    if (!file && (lstat(usual.text, &about) == 0 || errno != ENOENT))
        file = usual.text;
    Buffer warnings = {0};
    const bool ok =
        file ? load_file(list, file, folder, &warnings, error) : load_names(list, folder, &warnings, error);
    for (char *rest = warnings.data; ok && rest && *rest;)
        message("warning: %s", strsep(&rest, "\n"));
    buffer_free(&warnings);
    return ok;
}

uint32_t ids_checksum(const IdList *list, size_t count) {
    uLong checksum = 0;
    for (size_t k = 0; k < count; k++)
        checksum = crc32(checksum, (const Bytef *)list->ids[k], (uInt)strlen(list->ids[k]) + 1);
    return (uint32_t)checksum;
}

void ids_free(IdList *list) {
    free(list->ids);
    free(list->text);
    *list = (IdList){0};
}
