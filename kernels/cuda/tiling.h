/* Packs a plan's rooms into tiles, patches and wings, as layout.h describes them. */
#pragma once

#include "kernels/cuda/sheet.h"

enum { TILING_BYTES_A_CELL = 2 }; /* of host memory, at most, for each cell of a large sheet */

/* Where a tile comes from. */
typedef struct {
    uint64_t mask;
    int32_t top, left; /* in the plan's cells; a tile may overhang the plan */
    uint8_t up, down;  /* in a room that is not cut: its neighbours, counted from the room's first tile */
    bool rim;          /* in one that is: whether some patch has it as a ghost */
} Tile;

/* Zeroed is empty. Tiling another plan reuses the memory. */
typedef struct {
    Buffer tiles; /* of Tile, by their numbers */
    Buffer slots; /* of Slot, PATCH_TILES a patch */
    Buffer wings; /* of Wing, those with several patches first */
    int64_t largest_room;
    /* Scratch. */
    Rooms rooms;
    Sheet sheet;
    Buffer boxes, small_rooms;
} Tiling;

/* `blocks` is how many the card runs at once. With `one_wing`, the whole building advances together.
 * Fails only for lack of memory. */
bool tiling_make(Tiling *tiling, const Plan *plan, int blocks, bool one_wing, Error *error);

void tiling_free(Tiling *tiling);
