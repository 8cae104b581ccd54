/* A hash table with open addressing, never more than half full. */
#include <stdlib.h>
#include <string.h>

#include "common/model/ids.h"

typedef struct IdSlot {
    const char *id; /* NULL if the slot is free */
    size_t place;
} IdSlot;

/* The slot that holds `id`, or else the free one where it belongs. */
static IdSlot *slot_for(const IdIndex *index, const char *id) {
    const size_t last = index->capacity - 1;
    size_t at = id_hash((Slice){id, id + strlen(id)}) & last;
    while (index->slots[at].id && strcmp(index->slots[at].id, id) != 0)
        at = (at + 1) & last;
    return &index->slots[at];
}

static bool grow(IdIndex *index, Error *error) {
    IdIndex larger = {.count = index->count, .capacity = index->capacity ? 2 * index->capacity : 64};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return fail_memory(error);
    for (size_t at = 0; at < index->capacity; at++)
        if (index->slots[at].id)
            *slot_for(&larger, index->slots[at].id) = index->slots[at];
    free(index->slots);
    *index = larger;
    return true;
}

bool id_index_add(IdIndex *index, const char *id, size_t place, Error *error) {
    if (2 * index->count >= index->capacity && !grow(index, error))
        return false;
    *slot_for(index, id) = (IdSlot){id, place};
    index->count++;
    return true;
}

int64_t id_index_find(const IdIndex *index, const char *id) {
    const IdSlot *slot = index->count ? slot_for(index, id) : NULL;
    return slot && slot->id ? (int64_t)slot->place : -1;
}

void id_index_free(IdIndex *index) {
    free(index->slots);
    *index = (IdIndex){0};
}
