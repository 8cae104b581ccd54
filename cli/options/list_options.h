/* The options that choose buildings from the ID list, for every command that reads plans. */
#pragma once

#include "cli/command.h"
#include "common/model/source.h"

typedef struct {
    int index, count; /* --shard index/count, with the index from 1 */
} Shard;

typedef struct {
    const char *file; /* or NULL for the source's own list */
    int first;
    Shard shard;
} ListOptions;

#define LIST_OPTIONS_DEFAULT ((ListOptions){.first = ID_LIMIT, .shard = {.index = 1, .count = 1}})

/* Their targets are in a ListOptions. */
extern const Option list_options[];

/* Loads the list and cuts it from `listed` IDs, which may be NULL, to --first. Fails if it is empty. */
bool list_options_load(const ListOptions *options, const Source *source, IdList *list, size_t *listed,
                       Error *error);

/* Drops the IDs that are not in the shard. */
void shard_select(Shard shard, IdList *list);

/* How many of a list's `length` IDs are in the shard, and the place in the list of its k-th, from 0. */
size_t shard_size(Shard shard, size_t length);
size_t shard_place(Shard shard, size_t k);
