/* An ID list in the making. */
#pragma once

#include "common/formats/cells.h"
#include "common/model/source.h"

typedef struct {
    const char *name;     /* of the list, for messages */
    const Source *source; /* of the plans, or NULL */
    Buffer *warnings;     /* one per line */
    Buffer text;          /* the IDs so far, duplicates too, each ended by NUL */
    size_t count;
} IdDraft;

/* Fails past ID_LIMIT, or for lack of memory. */
bool id_draft_add(IdDraft *draft, Slice id, Error *error);

/* Moves the draft's IDs to `list`, without duplicates. If `ok` is false or this fails, the list is empty. */
bool id_draft_finish(IdDraft *draft, IdList *list, bool ok, Error *error);

/* Returns false. */
bool id_draft_fail_memory(const IdDraft *draft, Error *error);
