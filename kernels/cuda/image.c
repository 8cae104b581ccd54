#include "kernels/cuda/image.h"

#include <string.h>

#include "common/headroom.h"

/* Wings apart need a launch for each test of the residual once no wing can fail it alone. Where tests
 * are closer than this, it is quicker to keep the building together. */
enum { FEWEST_SWEEPS_APART = 64 };

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static size_t grid_cells(const Plan *plan) {
    return (size_t)plan->rows * (size_t)plan->cols;
}

static size_t tile_count(const Image *image) {
    return image->tiling.tiles.size / sizeof(Tile);
}

static void shape_rows(Shape *shape, const Plan *plan) {
    shape->seats = (int32_t)((grid_cells(plan) - 1) / (PATCH_TILES * TILE * TILE) + 1);
    shape->fields_at = round_up(grid_cells(plan), GROUP_BYTES);
    shape->field_bytes = round_up(grid_cells(plan) * sizeof(double), GROUP_BYTES);
    shape->bytes = shape->fields_at + 2 * shape->field_bytes;
}

static bool shape_tiles(Image *image, Error *error) {
    Shape *shape = &image->shape;
    const Tiling *tiling = &image->tiling;
    shape->wings = (int32_t)(tiling->wings.size / sizeof(Wing));
    buffer_clear(&image->seats);
    for (int32_t wing = 0; wing < shape->wings; wing++)
        for (int32_t k = 0; k < ((const Wing *)tiling->wings.data)[wing].seats; k++, shape->seats++)
            buffer_append(&image->seats, &wing, sizeof wing);
    if (image->seats.failed) {
        image_free(image);
        return fail_memory(error);
    }
    shape->largest_room = tiling->largest_room;
    shape->seats_at = tiling->wings.size;
    shape->slots_at = round_up(shape->seats_at + image->seats.size, GROUP_BYTES);
    shape->fields_at = round_up(shape->slots_at + tiling->slots.size, GROUP_BYTES);
    shape->field_bytes = round_up(tile_count(image), GROUP_TILES) / GROUP_TILES * GROUP_BYTES;
    shape->bytes = shape->fields_at + TILE_FIELDS * shape->field_bytes;
    return true;
}

bool image_make(Image *image, const Plan *plan, const Settings *settings, bool tiled, int blocks,
                Error *error) {
    image->tiled = tiled;
    image->shape = (Shape){.rows = plan->rows,
                           .cols = plan->cols,
                           .cells = plan->cells,
                           .magnitude = plan->magnitude,
                           .scale = tally_scale(plan->magnitude)};
    if (!tiled) {
        shape_rows(&image->shape, plan);
        return true;
    }
    if (!headroom_allows((size_t)sheet_area(plan->rows, plan->cols) * TILE * TILE * TILING_BYTES_A_CELL))
        return fail_memory(error);
    const bool one_wing = settings->stop == STOP_RESIDUAL && settings->check_every < FEWEST_SWEEPS_APART;
    return tiling_make(&image->tiling, plan, blocks, one_wing, error) && shape_tiles(image, error);
}

typedef struct {
    size_t from, to;
} Extent;

static Extent overlap(Extent window, size_t at, size_t size) {
    const size_t from = window.from > at ? window.from : at,
                 to = window.to < at + size ? window.to : at + size;
    return (Extent){from, to > from ? to : from};
}

/* Copies into the window what it shows of the part that lies at `at`. */
static void write_part(char *window, Extent shown, size_t at, const void *part, size_t size) {
    const Extent common = overlap(shown, at, size);
    if (common.to > common.from)
        memcpy(window + (common.from - shown.from), (const char *)part + (common.from - at),
               common.to - common.from);
}

static double cell_or_zero(const Plan *plan, int32_t row, int32_t col) {
    const bool inside = row >= 0 && row < plan->rows && col >= 0 && col < plan->cols;
    return inside ? plan->field[(ptrdiff_t)row * plan->cols + col] : 0;
}

static void write_tile(double *field, size_t number, const Tile *tile, const Plan *plan) {
    double *first = field + tile_cell(number, 0, 0);
    if (tile->top < 0 || tile->left < 0 || tile->top + TILE > plan->rows || tile->left + TILE > plan->cols) {
        for (int row = 0; row < TILE; row++)
            for (int col = 0; col < TILE; col++)
                first[tile_cell(0, row, col)] = cell_or_zero(plan, tile->top + row, tile->left + col);
        return;
    }
    const double *source = plan->field + (ptrdiff_t)tile->top * plan->cols + tile->left;
    for (int row = 0; row < TILE; row++, source += plan->cols)
        for (int col = 0; col < TILE; col += 2)
            memcpy(first + tile_cell(0, row, col), source + col, 2 * sizeof *source);
}

/* The numbers of the tiles in that part of field 0. */
static Extent tiles_within(const Image *image, Extent bytes) {
    const Extent groups = {(bytes.from - image->shape.fields_at) / GROUP_BYTES,
                           (bytes.to - image->shape.fields_at) / GROUP_BYTES};
    return overlap((Extent){groups.from * GROUP_TILES, groups.to * GROUP_TILES}, 0, tile_count(image));
}

void image_write(const Image *image, const Plan *plan, size_t from, size_t size, void *window) {
    const Shape *shape = &image->shape;
    const Tiling *tiling = &image->tiling;
    const Extent shown = {from, from + size};
    if (!image->tiled) {
        write_part(window, shown, 0, plan->interior, grid_cells(plan));
        write_part(window, shown, shape->fields_at, plan->field, grid_cells(plan) * sizeof(double));
        return;
    }
    write_part(window, shown, 0, tiling->wings.data, tiling->wings.size);
    write_part(window, shown, shape->seats_at, image->seats.data, image->seats.size);
    write_part(window, shown, shape->slots_at, tiling->slots.data, tiling->slots.size);
    const Extent field = overlap(shown, shape->fields_at, shape->field_bytes),
                 numbers = tiles_within(image, field);
    for (size_t k = numbers.from; k < numbers.to; k++)
        write_tile((double *)((char *)window + (field.from - from)), k - numbers.from,
                   (const Tile *)tiling->tiles.data + k, plan);
}

void image_read(const Image *image, Plan *plan, size_t from, size_t size, const void *window) {
    const Extent shown = {from, from + size};
    if (!image->tiled) {
        const Extent field = overlap(shown, image->shape.fields_at, grid_cells(plan) * sizeof(double));
        memcpy((char *)plan->field + (from - image->shape.fields_at), window, field.to - field.from);
        return;
    }
    const Extent numbers = tiles_within(image, shown);
    for (size_t k = numbers.from; k < numbers.to; k++) {
        const Tile *tile = (const Tile *)image->tiling.tiles.data + k;
        for (uint64_t left = tile->mask; left; left &= left - 1) {
            const int row = __builtin_ctzll(left) / TILE, col = __builtin_ctzll(left) % TILE;
            plan->field[(ptrdiff_t)(tile->top + row) * plan->cols + tile->left + col] =
                ((const double *)window)[tile_cell(k - numbers.from, row, col)];
        }
    }
}

void image_free(Image *image) {
    tiling_free(&image->tiling);
    buffer_free(&image->seats);
    *image = (Image){0};
}
