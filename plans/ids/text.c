/* Finds the IDs in a list's text: one column of a table if there is a header, or else every line. */
#include "plans/ids/text.h"

#include <string.h>
#include <strings.h>

#include "common/formats/id_table.h"

static bool names_plan(const void *source, const char *id) {
    return source_has(source, id);
}

/* As in "Building ID", or a row of cells. */
static bool looks_like_table(Slice line) {
    static const char start[] = "building";
    const size_t size = slice_size(line);
    return memchr(line.begin, ',', size) || memchr(line.begin, ';', size) || memchr(line.begin, '\t', size) ||
           (size > strlen(start) && strncasecmp(line.begin, start, strlen(start)) == 0 &&
            strncasecmp(line.end - 2, "id", 2) == 0);
}

static bool read_lines(IdDraft *draft, const IdText *input, Slice text, Error *error) {
    while (slice_size(text) > 0) {
        const Slice id = id_text_without_comment(input, slice_trim(slice_take_line(&text)));
        if (draft->count == 0 && draft->source && looks_like_table(id) && !id_text_knows(input, id))
            buffer_printf(
                draft->warnings,
                "%s has no header field building_id or id, so each whole line is taken as an ID. If it "
                "is a table, give the column of IDs one of those names.\n",
                draft->name);
        if (slice_size(id) > 0 && !id_draft_add(draft, id, error))
            return false;
    }
    return true;
}

static bool add_row(void *draft, Slice id, Slice row, Error *error) {
    (void)row;
    return id_draft_add(draft, id, error);
}

bool ids_read_text(IdDraft *draft, const void *bytes, size_t size, Error *error) {
    const IdText input = {.name = draft->name,
                          .warnings = draft->warnings,
                          .knows = draft->source ? names_plan : NULL,
                          .context = draft->source};
    Buffer text = {0};
    const Slice whole = id_text_decode(&input, bytes, size, &text);
    const IdTable table = id_table_find(&input, whole);
    const bool ok = text.failed      ? id_draft_fail_memory(draft, error)
                    : table.rank > 0 ? id_table_read(&input, &table, whole, add_row, draft, error)
                                     : read_lines(draft, &input, whole, error);
    buffer_free(&text);
    return ok;
}
