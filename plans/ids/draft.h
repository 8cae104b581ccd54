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
    size_t apple_doubles; /* files that were passed over */
} IdDraft;

/* Fails past ID_LIMIT, or for lack of memory. */
bool id_draft_add(IdDraft *draft, Slice id, Error *error);

/* Moves the draft's IDs to `list`, without duplicates. If `ok` is false or this fails, the list is empty. */
bool id_draft_finish(IdDraft *draft, IdList *list, bool ok, Error *error);

/* The same two for the names of a folder's files, of which each *_domain.npy gives an ID. The list comes in
 * byte order. */
bool id_draft_add_file(IdDraft *draft, const char *name, Error *error);
bool id_draft_finish_files(IdDraft *draft, IdList *list, bool ok, Error *error);

/* Returns false. */
bool id_draft_fail_memory(const IdDraft *draft, Error *error);
