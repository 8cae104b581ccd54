#include "plans/ids/draft.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "plans/names.h"

bool id_draft_fail_memory(const IdDraft *draft, Error *error) {
    return fail(error, "out of memory for the IDs in %s. Ask for more memory, or split the list.",
                draft->name);
}

bool id_draft_add(IdDraft *draft, Slice id, Error *error) {
    if (draft->count == ID_LIMIT)
        return fail(error, "%s has more than %d IDs, the limit. Split it.", draft->name, ID_LIMIT);
    id_store(&draft->text, id);
    draft->count++;
    return !draft->text.failed || id_draft_fail_memory(draft, error);
}

static bool keep_distinct(IdList *list, const IdDraft *draft, Error *error) {
    IdIndex seen = {0};
    const char *first_repeat = NULL;
    bool ok = true;
    list->count = 0;
    for (size_t k = 0; ok && k < draft->count; k++) {
        const char *id = list->ids[k];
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

bool id_draft_finish(IdDraft *draft, IdList *list, bool ok, Error *error) {
    *list = (IdList){0};
    ok = ok && ((ids_adopt(list, &draft->text, draft->count, error) && keep_distinct(list, draft, error) &&
                 !draft->warnings->failed) ||
                id_draft_fail_memory(draft, error));
    buffer_free(&draft->text);
    if (!ok)
        ids_free(list);
    return ok;
}

bool id_draft_add_file(IdDraft *draft, const char *name, Error *error) {
    const int length = plan_id_length(name, PLAN_DOMAIN_SUFFIX);
    if (length < 0)
        return true;
    if (!name_is_apple_double(name))
        return id_draft_add(draft, (Slice){name, name + length}, error);
    draft->apple_doubles++;
    return true;
}

static int by_bytes(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

bool id_draft_finish_files(IdDraft *draft, IdList *list, bool ok, Error *error) {
    if (draft->apple_doubles > 0)
        buffer_printf(draft->warnings, "%s: skipped %zu file%s named ._*, in which macOS keeps metadata.\n",
                      draft->name, draft->apple_doubles, text_plural(draft->apple_doubles));
    if (!id_draft_finish(draft, list, ok, error))
        return false;
    qsort(list->ids, list->count, sizeof *list->ids, by_bytes);
    return true;
}
