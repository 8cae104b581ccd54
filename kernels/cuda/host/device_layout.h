/* A building as it lies in the GPU's memory. The host never holds that whole: it writes and reads any
 * window of it straight from and to the plan, so a large plan costs no second copy. */
#pragma once

#include "kernels/cuda/host/tiling.h"

/* How a field lies there: by rows for cuda-simple, and by tiles for cuda-tiles. */
typedef enum { STORAGE_ROWS, STORAGE_TILES } Storage;

/* Zeroed is empty. Making another layout reuses the memory. */
typedef struct {
    Shape shape;
    Storage storage;
    Tiling tiling;
    Buffer block_slots;
} DeviceLayout;

/* Storing by rows needs the plan's grid. The GPU runs `blocks` blocks at once. Fails only for lack of memory.
 */
bool layout_make(DeviceLayout *layout, const Plan *plan, const SolverSettings *settings, Storage storage,
                 int blocks, Error *error);

/* What the host sends begins at byte 0. */
static inline size_t layout_sent_bytes(const DeviceLayout *layout) {
    return layout->shape.runs > 0 ? layout->shape.weights_at
                                  : layout->shape.fields_at + layout->shape.field_bytes;
}

/* Where the final field lies, if it was asked for. */
static inline size_t layout_result_at(const DeviceLayout *layout) {
    return layout->shape.fields_at + (size_t)layout->shape.result_field * layout->shape.field_bytes;
}

/* In both, `from` and `size` are multiples of STRIPE_BYTES. The first counts from byte 0. The second counts
 * from the start of the final field, and needs the plan's grid. */
void layout_write(const DeviceLayout *layout, const Plan *plan, size_t from, size_t size, void *window);
void layout_read(const DeviceLayout *layout, Plan *plan, size_t from, size_t size, const void *window);

void layout_free(DeviceLayout *layout);
