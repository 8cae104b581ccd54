/* Grids in NumPy's .npy files. Files are read from front to back only, so pipes work too. */
#pragma once

#include "plans/npy/header.h"

enum { NPY_BLOCK_BYTES = 4096 };

typedef struct {
    NpyHeader header;
    const char *path; /* borrowed */
    int descriptor;
    uint8_t ahead[NPY_BLOCK_BYTES]; /* the first read, which is all of a small file */
    size_t taken, held;             /* of `ahead` */
} NpyFile;

/* Reads and checks the header. A regular file that is too short for its shape is refused here, before
 * anyone allocates for it. On success, call one of the readers, once, and then npy_close(). */
bool npy_open(NpyFile *file, const char *path, Error *error);

/* Both fill rows × cols values, by rows, whatever the file's type and order. */
bool npy_read_doubles(NpyFile *file, double *values, Error *error);
/* Refuses values other than 0 and 1. */
bool npy_read_mask(NpyFile *file, uint8_t *mask, Error *error);

void npy_close(NpyFile *file);

/* Write the bytes that numpy.save() would. On failure errno says why. */
bool npy_write_doubles(int descriptor, const double *values, int rows, int cols);
bool npy_write_mask(int descriptor, const uint8_t *mask, int rows, int cols);
