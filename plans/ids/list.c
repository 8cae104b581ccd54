#include "plans/ids/list.h"

#include <string.h>
#include <sys/stat.h>

#include "common/formats/signature.h"
#include "plans/ids/text.h"

enum { LIST_BYTE_LIMIT = 1 << 30 };

bool ids_parse(IdList *list, const void *bytes, size_t size, const char *name, const Source *source,
               Buffer *warnings, Error *error) {
    *list = (IdList){0};
    const char *what = signature_describe(bytes, size);
    if (what)
        return fail(error, "%s is %s, not a list of IDs. %s", name, what,
                    signature_remedy(bytes, size, "Save or export the IDs as plain text or CSV."));
    IdDraft draft = {.name = name, .source = source, .warnings = warnings};
    return id_draft_finish(&draft, list, ids_read_text(&draft, bytes, size, error), error);
}

bool ids_check_size(const char *name, uint64_t size, Error *error) {
    return size <= LIST_BYTE_LIMIT ||
           fail(error, "%s is over 1 GiB, the limit for a list of IDs. Check that it is the right file.",
                name);
}

bool ids_read_file(IdList *list, const char *path, const Source *source, Notify *notify, Error *error) {
    *list = (IdList){0};
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && S_ISDIR(about.st_mode))
        return fail(error, "%s is a folder, not a list of IDs. Name a text file with one ID per line.", path);
    if (exists && !ids_check_size(path, (uint64_t)about.st_size, error))
        return false;
    Buffer bytes = {0}, warnings = {0};
    const bool ok = files_read(path, LIST_BYTE_LIMIT, &bytes, error) &&
                    ids_parse(list, buffer_text(&bytes), bytes.size, path, source, &warnings, error);
    if (ok)
        ids_notify(&warnings, notify);
    buffer_free(&warnings);
    buffer_free(&bytes);
    return ok;
}

static bool reads_back(const Buffer *text, const IdList *list, const Source *source) {
    IdList read;
    Buffer warnings = {0};
    Error unread;
    bool same = ids_parse(&read, buffer_text(text), text->size, "", source, &warnings, &unread) &&
                read.count == list->count;
    for (size_t k = 0; same && k < list->count; k++)
        same = strcmp(read.ids[k], list->ids[k]) == 0;
    ids_free(&read);
    buffer_free(&warnings);
    return same;
}

/* A leading apostrophe is doubled too, since it could pass for a guard against spreadsheets. */
static void append_quoted(Buffer *text, const char *id) {
    buffer_printf(text, "\"");
    for (const char *at = id; *at; at++) {
        if (*at == '"' || (*at == '\'' && at == id))
            buffer_append(text, at, 1);
        buffer_append(text, at, 1);
    }
    buffer_printf(text, "\"\n");
}

bool ids_format(const IdList *list, const Source *source, Buffer *text, Error *error) {
    for (size_t k = 0; k < list->count; k++)
        buffer_printf(text, "%s\n", list->ids[k]);
    if (!reads_back(text, list, source)) {
        buffer_clear(text);
        buffer_printf(text, "building_id\n");
        for (size_t k = 0; k < list->count; k++)
            append_quoted(text, list->ids[k]);
    }
    return !text->failed || fail_memory(error);
}
