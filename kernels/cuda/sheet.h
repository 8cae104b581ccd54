/* A room on a grid of tiles, and the cutting of one that is too large for a patch. */
#pragma once

#include "kernels/cuda/layout.h"
#include "kernels/rooms.h"

/* A room needs the tiles that hold its cells, and those that hold the walls which they read. Zeroed is
 * empty. Laying another room reuses the memory. */
typedef struct {
    int32_t top, left;  /* the plan's cell at the sheet's corner, which may lie just outside the plan */
    int32_t rows, cols; /* in tiles */
    uint64_t *masks;    /* rows × cols, as in a Slot */
    int32_t *numbers;   /* rows × cols: counts the needed tiles in reading order; -1 for the others */
    int32_t count;      /* of needed tiles */
    int32_t *sums;      /* (rows + 1) × (cols + 1): needed tiles above and to the left of each corner */
    Buffer memory;
} Sheet;

/* Tiles in rows `top` to `bottom` and columns `left` to `right`, the last of each left out. */
typedef struct {
    int32_t top, left, bottom, right;
} Box;

/* The size of the sheet for a room of so many cells each way, needed tiles or not. */
int64_t sheet_area(int32_t rows, int32_t cols);

/* Both fail only for lack of memory. The second takes the whole interior for one room. */
bool sheet_lay_room(Sheet *sheet, const Room *room);
bool sheet_lay_plan(Sheet *sheet, const Plan *plan);

/* The box with `depth` more tiles on each side, as far as the sheet goes. */
Box sheet_widen(const Sheet *sheet, Box box, int depth);

/* Appends boxes that share out the needed tiles, each of which fits a patch when widened by the depth
 * that this returns. It chooses the quickest way for a card that runs `blocks` blocks at once. */
int sheet_cut(const Sheet *sheet, int blocks, Buffer *boxes);

void sheet_free(Sheet *sheet);
