/* The tuned kernel, written once and compiled for each instruction set. The including file defines
 * the vector layer first:
 *
 *     Vector, LANES, TILE_ROWS
 *     vector_spare_add(a, b)     a + b, on the multiplier if that is a pipe of its own
 *     vector_half_minus(a, b)    a / 2 - b, fused or not
 *     vector_before(vector, at)  the vector one pair to the left of `vector`, which was read at `at`
 *     vector_after(vector, at)   the same to the right
 *
 * A tile is TILE_ROWS rows of one vector. Its cells (x) read the other colour (o), of which each
 * row is loaded once and serves as down, as a side, and as up:
 *
 *       o . o . o . o .
 *     o x o x o x o x o      an even row: the other side is vector_before()
 *       o x o x o x o x o    an odd row: vector_after()
 *       . o . o . o . o
 *
 * It is exact because every lane does the reference's operations in the reference's order, but for
 * left + right, which commutes. There are no masks: the grid puts back the walls that a tile hits. */
#pragma once

#include <stdbool.h>

#include "kernels/cpu/cpu_kernel.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* GCC would read a row again for each use, and reads are what is scarce. The empty statement hides
 * where the vector came from. */
ALWAYS_INLINE Vector vector_load(const double *at) {
    Vector vector = *(const Vector *)at;
#if defined(__x86_64__) && !defined(VECTOR_IS_EMULATED)
    __asm__("" : "+v"(vector));
#endif
    return vector;
}

ALWAYS_INLINE Vector *vector_at(double *at) {
    return (Vector *)at;
}

/* Sets each row's ((left + right) + up) + down. */
ALWAYS_INLINE void tile_neighbours(const double *source, ptrdiff_t stride, Vector sums[TILE_ROWS]) {
    Vector up = vector_load(source - stride), side = vector_load(source);
#pragma GCC unroll 8
    for (int row = 0; row < TILE_ROWS; row++, source += stride) {
        const Vector down = vector_load(source + stride);
        const Vector other_side = row % 2 ? vector_after(side, source) : vector_before(side, source);
        sums[row] = vector_spare_add(side + other_side, up) + down;
        up = side;
        side = down;
    }
}

static void stencil_sweep(const Stage *given) {
    const Stage stage = *given;
    for (const uint32_t *tile = stage.tiles; tile < stage.end; tile++) {
        double *target = stage.target + *tile;
        Vector sums[TILE_ROWS];
        tile_neighbours(stage.source + *tile, stage.stride, sums);
#pragma GCC unroll 8
        for (int row = 0; row < TILE_ROWS; row++)
            *vector_at(target + row * stage.stride) = 0.25 * sums[row];
    }
}

/* A leap may add in any order, so two rows share the sum of their sides. Only the halving is fused,
 * which is exact: every kernel gives the same bits here too, unless a value underflows. */
ALWAYS_INLINE void tile_neighbours_shared(const double *source, ptrdiff_t stride, Vector sums[TILE_ROWS]) {
    Vector up = vector_load(source - stride), even = vector_load(source);
#pragma GCC unroll 4
    for (int row = 0; row < TILE_ROWS; row += 2, source += 2 * stride) {
        const Vector odd = vector_load(source + stride), down = vector_load(source + 2 * stride);
        const Vector sides = even + odd;
        sums[row] = (vector_before(even, source) + up) + sides;
        sums[row + 1] = (vector_after(odd, source + stride) + down) + sides;
        up = odd;
        even = down;
    }
}

ALWAYS_INLINE void recur_tiles(Stage stage, bool summing, double *sum, double weight) {
    for (const uint32_t *tile = stage.tiles; tile < stage.end; tile++) {
        ptrdiff_t at = *tile;
        Vector sums[TILE_ROWS];
        tile_neighbours_shared(stage.source + at, stage.stride, sums);
#pragma GCC unroll 8
        for (int row = 0; row < TILE_ROWS; row++, at += stage.stride) {
            const Vector term = vector_half_minus(sums[row], *vector_at(stage.target + at));
            *vector_at(stage.target + at) = term;
            if (summing)
                *vector_at(sum + at) += weight * term;
        }
    }
}

static void stencil_recur(const Stage *stage, double *sum, double weight) {
    if (sum)
        recur_tiles(*stage, true, sum, weight);
    else
        recur_tiles(*stage, false, NULL, 0);
}

/* As many additions as multiplications, in enough independent chains to fill every pipe. */
static double stencil_probe_arithmetic(int64_t rounds) {
    enum { CHAINS = 7 };
    volatile double unknown = 1; /* to the compiler, which must then do the work */
    const Vector one = (Vector){0} + unknown;
    Vector sums[CHAINS], products[CHAINS];
    for (int k = 0; k < CHAINS; k++)
        sums[k] = products[k] = one * unknown;
    for (int64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 8
        for (int k = 0; k < CHAINS; k++) {
            sums[k] += one;
            products[k] *= one;
        }
    }
    for (int k = 0; k < CHAINS; k++)
        unknown = unknown + (sums[k] + products[k])[0];
    return (double)rounds * 2 * CHAINS * LANES;
}

static void stencil_probe_memory(const double *data, size_t count) {
    for (const double *block = data; block < data + count; block += PROBE_BLOCK) {
#pragma GCC unroll 32
        for (int at = 0; at < PROBE_BLOCK; at += LANES)
            (void)*(const volatile Vector *)(block + at);
    }
}

#define STENCIL_KERNEL                                                                                       \
    { LANES, TILE_ROWS, stencil_sweep, stencil_recur, stencil_probe_arithmetic, stencil_probe_memory }
