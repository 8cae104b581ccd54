/* An ID list in the making: what the ids_*.c files share. */
#pragma once

#include "common/cells.h"
#include "common/ids.h"

typedef struct {
    const char *name;   /* of the list, for messages */
    const char *folder; /* of the plans, or NULL */
    Buffer *warnings;   /* a line each */
    Buffer text;        /* the IDs so far, duplicates too, each ended by NUL */
    size_t count;
} IdDraft;

uint64_t id_hash(Slice id);

/* Appends `id` and a NUL. An ID that is too long to store, is not UTF-8 or holds a NUL gets a stand-in:
 * legible, as distinct as the ID was, and refused by id_check() for the same reason. */
void id_store(Buffer *text, Slice id);

/* Fails past ID_LIMIT, or for lack of memory. */
bool id_draft_add(IdDraft *draft, Slice id, Error *error);

/* Adds the IDs in a list or table. `text` is what encoding_to_utf8() gives. */
bool id_draft_read(IdDraft *draft, Slice text, Error *error);
