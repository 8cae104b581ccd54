/* Packs a plan's rooms into tiles, patches and groups, as layout.h describes them. */
#pragma once

#include "kernels/cuda/host/tile_map.h"

enum { TILING_BYTES_PER_CELL = 2 }; /* of host memory, at most, for each cell of a large tile map */

/* What the tiles say of a room. */
typedef struct {
    int32_t rows, cols; /* of its box */
    int64_t cells;
    int64_t walls, edges; /* the fixed cells that it reads, and its cells' sides towards them */
    int32_t group;
} TiledRoom;

/* Zeroed is empty. Tiling another plan reuses the memory. */
typedef struct {
    Buffer tiles;       /* of DeviceTile, by their numbers */
    Buffer slots;       /* of ThreadSlot, PATCH_TILES per patch */
    Buffer groups;      /* of SubdomainGroup, those with several patches first */
    Buffer tiled_rooms; /* of TiledRoom */
    bool by_rooms;      /* if not, the whole interior is taken for one room */
    int64_t largest_room;
    /* Scratch. */
    Rooms rooms;
    TileMap map;
    Buffer boxes, small_rooms;
} Tiling;

/* With `one_group`, the whole building advances together.
 * Fails only for lack of memory. */
bool tiling_make(Tiling *tiling, const Plan *plan, CutCosts costs, bool one_group, Error *error);

void tiling_free(Tiling *tiling);
