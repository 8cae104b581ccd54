/* Packs a plan's rooms into tiles, patches and groups, as layout.h describes them. */
#pragma once

#include "kernels/cuda/host/tile_map.h"

enum { TILING_BYTES_PER_CELL = 2 }; /* of host memory, at most, for each cell of a large tile map */

/* Where a tile comes from. */
typedef struct {
    uint64_t mask;
    int32_t top, left; /* in the plan's cells; a tile may overhang the plan */
    uint8_t up, down;  /* in a room that is not cut: its neighbours, counted from the room's first tile */
    bool boundary;     /* in one that is: whether some patch has it as a ghost */
} DeviceTile;

/* Zeroed is empty. Tiling another plan reuses the memory. */
typedef struct {
    Buffer tiles;  /* of DeviceTile, by their numbers */
    Buffer slots;  /* of ThreadSlot, PATCH_TILES a patch */
    Buffer groups; /* of SubdomainGroup, those with several patches first */
    int64_t largest_room;
    /* Scratch. */
    Rooms rooms;
    TileMap map;
    Buffer boxes, small_rooms;
} Tiling;

/* `blocks` is how many the GPU runs at once. With `one_group`, the whole building advances together.
 * Fails only for lack of memory. */
bool tiling_make(Tiling *tiling, const Plan *plan, int blocks, bool one_group, Error *error);

void tiling_free(Tiling *tiling);
