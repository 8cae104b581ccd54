/* The list of buildings to solve. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"

#define IDS_FILE_NAME "building_ids.txt"

enum {
    ID_BYTES = 64,         /* a longer ID fails its row */
    ID_STORED_BYTES = 255, /* even a bad ID is kept as valid UTF-8, no longer than this */
    ID_LIMIT = 10000000,   /* IDs in a list */
};

typedef struct {
    const char **ids; /* distinct, in list order; bad ones too, which fail when loaded */
    size_t count;
    char *text; /* holds the strings */
} IdList;

/* Reads `file`; if that is NULL, folder/building_ids.txt; without that, the names of the folder's
 * *_domain.npy in byte order. Fails if `folder` is no readable folder. Warns of duplicates, which it
 * drops. A list may be empty. */
bool ids_load(IdList *list, const char *folder, const char *file, Error *error);

/* As ids_load(), from a list's bytes, called `name` in messages. Its warnings are appended to
 * `warnings`, a line each. The plans in `folder`, which may be NULL, settle what the text leaves open,
 * such as whether "flat #3" ends in a comment. */
bool ids_parse(IdList *list, const void *bytes, size_t size, const char *name, const char *folder,
               Buffer *warnings, Error *error);

/* Whether `id` can name a plan: no slash, no control character, UTF-8 of 1 to ID_BYTES bytes. */
bool id_check(const char *id, Error *error);

/* A checksum of the first `count` IDs, in order. Result files record it, so it never changes. */
uint32_t ids_checksum(const IdList *list, size_t count);

void ids_free(IdList *list);

/* Finds a string's place among many in constant time. It borrows the strings. Zeroed is empty. */
typedef struct {
    struct IdSlot *slots;
    size_t count, capacity;
} IdIndex;

/* `id` must not be in the index yet. */
bool id_index_add(IdIndex *index, const char *id, size_t place, Error *error);
/* The place given with `id`, or -1. */
int64_t id_index_find(const IdIndex *index, const char *id);
void id_index_free(IdIndex *index);
