/* A GPU's memory, taken from the driver in large slabs and handed out in pieces without calling it. Any
 * threads may use one at once. CUDA's own pools take milliseconds to start, and some virtual GPUs lack them.
 */
#pragma once

#include <pthread.h>

#include "common/list.h"
#include "kernels/cuda/gpu.h"

typedef struct {
    Gpu *gpu;
    pthread_mutex_t lock;
    List pieces;  /* slab after slab, each in the order of addresses */
    List unused;  /* of those, the last to become so first */
    size_t bytes; /* in all slabs */
} Arena;

typedef struct {
    Link link, unused_link;
    char *memory;
    size_t bytes;
    bool used, begins_slab;
} ArenaPiece;

void arena_init(Arena *arena, Gpu *gpu);

/* Sets `piece` to one of that many bytes, or to NULL if they are not free now. While no piece is in use, that
 * means that the GPU has not so much. Fails only on a GPU error. */
bool arena_take(Arena *arena, size_t bytes, ArenaPiece **piece, Error *error);

/* No launch may still use it. Copies into it may be under way, since later ones follow them in their stream.
 */
void arena_give_back(Arena *arena, ArenaPiece *piece);

/* Once every piece has been given back. */
void arena_destroy(Arena *arena);
