/* A building as it lies in the card's memory. The host never holds that whole: it writes and reads any
 * window of it straight from and to the plan, so a large plan costs no second copy. */
#pragma once

#include "kernels/cuda/tiling.h"

/* Zeroed is empty. Making another image reuses the memory. */
typedef struct {
    Shape shape;
    bool tiled;
    Tiling tiling;
    Buffer seats;
} Image;

/* For cuda-tiles if `tiled`, on a card that runs `blocks` blocks at once, or else for cuda-simple. Fails
 * only for lack of memory. */
bool image_make(Image *image, const Plan *plan, const Settings *settings, bool tiled, int blocks,
                Error *error);

/* The card needs all up to the end of field 0, and leaves the final field there if asked to. */
static inline size_t image_sent_bytes(const Image *image) {
    return image->shape.fields_at + image->shape.field_bytes;
}

/* In both, `from` and `size` are multiples of GROUP_BYTES. The second takes a window of field 0. */
void image_write(const Image *image, const Plan *plan, size_t from, size_t size, void *window);
void image_read(const Image *image, Plan *plan, size_t from, size_t size, const void *window);

void image_free(Image *image);
