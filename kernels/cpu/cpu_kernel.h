/* All that depends on the instruction set: updating a list of tiles, and probing the hardware. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Tiles of one colour in a grid (see grid.h), to be updated from the other colour. */
typedef struct {
    double *target;
    const double *source;
    ptrdiff_t stride;            /* from a row to the next */
    const uint32_t *tiles, *end; /* where each begins, in both `target` and `source` */
} Stage;

typedef struct CpuKernel {
    int lanes, tile_rows; /* a tile's width and height, in cells: 2, 4 or 8 */

    /* target = J(source), where J is a sweep. */
    void (*sweep)(const Stage *stage);
    /* target = 2 J(source) - target. Then sum += weight × target, unless `sum` is NULL. */
    void (*recur)(const Stage *stage, double *sum, double weight);

    /* Does `rounds` rounds of arithmetic in registers. Returns the operations done. */
    double (*probe_arithmetic)(int64_t rounds);
    /* Reads `count` doubles, a multiple of PROBE_BLOCK, from an address aligned to 64 bytes. */
    void (*probe_memory)(const double *data, size_t count);
} CpuKernel;

enum { PROBE_BLOCK = 64 };

extern const CpuKernel portable_kernel;
#ifdef __x86_64__
extern const CpuKernel avx2_kernel, avx512_kernel;
#endif
