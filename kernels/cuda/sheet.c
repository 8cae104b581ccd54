#include "kernels/cuda/sheet.h"

#include <string.h>

#define FIRST_ROW 0x00000000000000ffU
#define LAST_ROW 0xff00000000000000U
#define FIRST_COL 0x0101010101010101U
#define LAST_COL 0x8080808080808080U

static int32_t smaller(int32_t one, int32_t other) {
    return one < other ? one : other;
}

/* With a wall at each end. */
static int32_t tiles_across(int32_t cells) {
    return (cells + 2 + TILE - 1) / TILE;
}

int64_t sheet_area(int32_t rows, int32_t cols) {
    return (int64_t)tiles_across(rows) * tiles_across(cols);
}

static bool begin(Sheet *sheet, int32_t top, int32_t left, int32_t rows, int32_t cols) {
    *sheet = (Sheet){top - 1, left - 1, tiles_across(rows), tiles_across(cols), .memory = sheet->memory};
    const size_t area = (size_t)sheet_area(rows, cols),
                 corners = (size_t)(sheet->rows + 1) * (size_t)(sheet->cols + 1);
    buffer_clear(&sheet->memory);
    sheet->masks =
        buffer_extend(&sheet->memory, area * sizeof(uint64_t) + (area + corners) * sizeof(int32_t));
    if (!sheet->masks)
        return false;
    memset(sheet->masks, 0, sheet->memory.size);
    sheet->numbers = (int32_t *)(sheet->masks + area);
    sheet->sums = sheet->numbers + area;
    return true;
}

static void mark(Sheet *sheet, Span span) {
    const uint32_t row = (uint32_t)(span.row - sheet->top), first = (uint32_t)(span.begin - sheet->left),
                   last = (uint32_t)(span.end - 1 - sheet->left);
    uint64_t *masks = sheet->masks + (size_t)(row / TILE) * (size_t)sheet->cols;
    const uint32_t shift = row % TILE * TILE;
    uint64_t bits = FIRST_ROW & FIRST_ROW << first % TILE;
    for (uint32_t col = first / TILE; col < last / TILE; col++, bits = FIRST_ROW)
        masks[col] |= bits << shift;
    masks[last / TILE] |= (bits & FIRST_ROW >> (TILE - 1 - last % TILE)) << shift;
}

static bool is_needed(const Sheet *sheet, int32_t row, int32_t col) {
    const uint64_t *mask = sheet->masks + (ptrdiff_t)row * sheet->cols + col;
    return *mask || (col > 0 && mask[-1] & LAST_COL) || (col + 1 < sheet->cols && mask[1] & FIRST_COL) ||
           (row > 0 && mask[-sheet->cols] & LAST_ROW) ||
           (row + 1 < sheet->rows && mask[sheet->cols] & FIRST_ROW);
}

static void number_tiles(Sheet *sheet) {
    int32_t *number = sheet->numbers, *above = sheet->sums;
    for (int32_t row = 0; row < sheet->rows; row++, above += sheet->cols + 1) {
        const int32_t earlier = sheet->count;
        for (int32_t col = 0; col < sheet->cols; col++) {
            *number++ = is_needed(sheet, row, col) ? sheet->count++ : -1;
            above[sheet->cols + 1 + col + 1] = above[col + 1] + sheet->count - earlier;
        }
    }
}

bool sheet_lay_room(Sheet *sheet, const Room *room) {
    if (!begin(sheet, room->top, room->left, room->rows, room->cols))
        return false;
    for (int32_t k = 0; k < room->span_count; k++)
        mark(sheet, room->spans[k]);
    number_tiles(sheet);
    return true;
}

bool sheet_lay_plan(Sheet *sheet, const Plan *plan) {
    if (!begin(sheet, 0, 0, plan->rows, plan->cols))
        return false;
    for (int32_t row = 0; row < plan->rows; row++) {
        const uint8_t *line = plan->interior + (size_t)row * (size_t)plan->cols;
        for (int32_t first = 0, end; first < plan->cols; first = end + 1) {
            for (end = first; end < plan->cols && line[end];)
                end++;
            if (end > first)
                mark(sheet, (Span){row, first, end});
        }
    }
    number_tiles(sheet);
    return true;
}

void sheet_free(Sheet *sheet) {
    buffer_free(&sheet->memory);
    *sheet = (Sheet){0};
}

Box sheet_widen(const Sheet *sheet, Box box, int depth) {
    return (Box){box.top - smaller(depth, box.top), box.left - smaller(depth, box.left),
                 smaller(box.bottom + depth, sheet->rows), smaller(box.right + depth, sheet->cols)};
}

static int32_t tiles_in(const Sheet *sheet, Box box) {
    const int32_t *top = sheet->sums + (ptrdiff_t)box.top * (sheet->cols + 1),
                  *bottom = sheet->sums + (ptrdiff_t)box.bottom * (sheet->cols + 1);
    return bottom[box.right] - bottom[box.left] - top[box.right] + top[box.left];
}

/* A way to cut: into bands of one width, and each band into pieces as long as will fit. */
typedef struct {
    int depth;
    int32_t width;
    bool upright;
} Cut;

static Box piece(Cut cut, int32_t band, int32_t band_end, int32_t from, int32_t to) {
    return cut.upright ? (Box){from, band, to, band_end} : (Box){band, from, band_end, to};
}

/* Beside its sweeps, a pass costs about this many sweeps' time: to trade ghosts if each patch has a block
 * to itself, or else to load and store the whole patch. */
#define TRADING_COST 4.0
#define RELOADING_COST 9.0
#define SPARE_SLOT_WORTH 0.8 /* since small rooms can ride in it */

/* The time that a sweep takes, in tiles' worth; infinite if the cut is impossible. `boxes` may be NULL. */
static double make_cut(const Sheet *sheet, Cut cut, int blocks, Buffer *boxes) {
    const int32_t across = cut.upright ? sheet->cols : sheet->rows,
                  along = cut.upright ? sheet->rows : sheet->cols;
    int64_t patches = 0, filled = 0;
    for (int32_t band = 0; band < across; band += cut.width) {
        const int32_t band_end = smaller(band + cut.width, across);
        for (int32_t from = 0, to; from < along; from = to) {
            to = from + 1;
            if (tiles_in(sheet, piece(cut, band, band_end, from, to)) == 0)
                continue;
            while (to < along && tiles_in(sheet, sheet_widen(sheet, piece(cut, band, band_end, from, to + 1),
                                                             cut.depth)) <= PATCH_TILES)
                to++;
            const Box box = piece(cut, band, band_end, from, to);
            const int32_t tiles = tiles_in(sheet, sheet_widen(sheet, box, cut.depth));
            if (tiles > PATCH_TILES)
                return INFINITY;
            patches++;
            filled += tiles;
            if (boxes)
                buffer_append(boxes, &box, sizeof box);
        }
    }
    const int64_t turns = (patches + blocks - 1) / blocks;
    if (turns > 1)
        return (double)(turns * blocks * PATCH_TILES) * (1 + RELOADING_COST / (TILE * cut.depth));
    return (double)(patches * PATCH_TILES) * (1 + TRADING_COST / (TILE * cut.depth)) -
           SPARE_SLOT_WORTH * (double)(patches * PATCH_TILES - filled);
}

typedef struct {
    const Sheet *sheet;
    int blocks;
    Cut best;
    double cost;
} Search;

static void consider(Search *search, Cut cut) {
    const double cost = make_cut(search->sheet, cut, search->blocks, NULL);
    if (cost < search->cost)
        *search = (Search){search->sheet, search->blocks, cut, cost};
}

int sheet_cut(const Sheet *sheet, int blocks, Buffer *boxes) {
    enum { PATCH_SIDE = 16, DEEPEST = 5, MOST_BANDS = 4 };
    Search search = {sheet, blocks, .cost = INFINITY};
    for (int depth = 1; depth <= DEEPEST; depth++) {
        /* Square patches always fit, and suit the largest rooms. Others are best cut in a few equal bands. */
        consider(&search, (Cut){depth, PATCH_SIDE - 2 * depth, sheet->rows > sheet->cols});
        for (int bands = 1; bands <= MOST_BANDS && sheet->count <= 32 * PATCH_TILES; bands++) {
            consider(&search, (Cut){depth, (sheet->rows + bands - 1) / bands, false});
            consider(&search, (Cut){depth, (sheet->cols + bands - 1) / bands, true});
        }
    }
    make_cut(sheet, search.best, blocks, boxes);
    return search.best.depth;
}
