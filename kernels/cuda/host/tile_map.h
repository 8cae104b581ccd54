/* A room on a grid of tiles, and the cutting of one that is too large for a patch. */
#pragma once

#include "kernels/cuda/layout.h"
#include "kernels/rooms.h"

/* A room needs the tiles that hold its cells, and those that hold the walls which they read. Zeroed is
 * empty. Laying another room reuses the memory. */
typedef struct {
    int32_t top, left;  /* the plan's cell at the tile map's corner, which may lie just outside the plan */
    int32_t rows, cols; /* in tiles */
    uint64_t *masks;    /* rows × cols, as in a ThreadSlot */
    int32_t *numbers;   /* rows × cols: counts the needed tiles in reading order; -1 for the others */
    int32_t count;      /* of needed tiles */
    int32_t *sums;      /* (rows + 1) × (cols + 1): needed tiles above and to the left of each corner */
    Buffer memory;
} TileMap;

/* Tiles in rows `top` to `bottom` and columns `left` to `right`, the last of each left out. */
typedef struct {
    int32_t top, left, bottom, right;
} TileBox;

/* The size of the tile map for a room of so many cells each way, needed tiles or not. */
int64_t tile_map_area(int32_t rows, int32_t cols);

/* Both fail only for lack of memory. The second takes the whole interior for one room. */
bool tile_map_lay_room(TileMap *map, const Room *room);
bool tile_map_lay_plan(TileMap *map, const Plan *plan);

/* The baseline x86-64 has no instruction for this, and the compiler would call a function. */
static inline int count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (int)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

/* The tile's fixed cells that the room reads, as a mask. Sets `edges` so that the room's tiles' add up to its
 * perimeter. */
uint64_t tile_map_walls(const TileMap *map, int32_t row, int32_t col, int *edges);

/* The box with `depth` more tiles on each side, as far as the tile map goes. */
TileBox tile_map_widen(const TileMap *map, TileBox box, int depth);

typedef struct {
    int blocks;       /* that the GPU runs at once */
    double step_time; /* beside a plain sweep's */
} CutCosts;

/* Appends boxes that share out the needed tiles, each of which fits a patch when widened by the depth
 * that this returns. It chooses the quickest way. */
int tile_map_cut(const TileMap *map, CutCosts costs, Buffer *boxes);

void tile_map_free(TileMap *map);
