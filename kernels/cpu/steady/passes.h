/* The arithmetic of multigrid.c, written once and compiled for each instruction set.
 *
 * Every loop is over a block's eight lanes, which the compiler turns into vectors of whatever width it has.
 * No lane reads another's result, and sums are kept lane by lane. So C fixes the order of every operation,
 * and the bits are the same with any instructions.
 *
 * A room is a network of conductances: 1 between neighbours, and a leak of 1 into each wall beside a cell. A
 * coarser level joins each 2 × 2 square into one cell, and is again such a network:
 *
 *     a - b - e - f
 *     |   |   |   |    =>    A - E      A-E conducts (b-e + d-g) / 2: as wide, and twice as long
 *     c - d - g - h
 *
 * No wall is ever lost, however thin, because its leak goes to the square that it touches. */
#pragma once

#include "kernels/cpu/cpu_kernel.h"
#include "kernels/cpu/steady/multigrid.h"

/* Loops over lanes `k`, and over a block's two `row`s.
 *
 * The first tells the compiler that lanes are independent, and not to unroll so short a loop before it has
 * thought of vectors. A build that is not optimised may stay scalar. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif
#define FOR_LANES(count) INDEPENDENT for (int k = 0; k < (count); k++)
#define FOR_ROWS _Pragma("GCC unroll 2") for (int row = 0; row < 2; row++)

/* Residuals fall from about 1 to 2^-80. The cycle takes them times this, to keep within float32's range. */
#define HEAT_SCALE 0x1p60

static inline bool is_finest(const Level *level) {
    return !level->east;
}

/* 1 for a cell of the finest level, and otherwise 0. */
ALWAYS_INLINE float presence(const BlockPlaces *at, int lane) {
    static const int32_t bit[BLOCK_LANES] = {1, 2, 4, 8, 16, 32, 64, 128};
    static const float inverse[BLOCK_LANES] = {1,       0x1p-1F, 0x1p-2F, 0x1p-3F,
                                               0x1p-4F, 0x1p-5F, 0x1p-6F, 0x1p-7F};
    return (float)((int32_t)at->lanes & bit[lane]) * inverse[lane];
}

ALWAYS_INLINE double add_lanes(const double sums[BLOCK_LANES]) {
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/* Writes a value for each of a block's squares into an array of the next level. */
ALWAYS_INLINE void store_squares(const Level *level, int32_t block, const float *squares, float *array) {
    float *even = array + level->block[block].coarse, *odd = even + level->coarser->plane;
    FOR_LANES(BLOCK_LANES / 2) {
        even[k] = squares[2 * k];
        odd[k] = squares[2 * k + 1];
    }
}

/* Until the networks are built, `heat` holds leaks, and the finest level's `response` marks its cells. */
static double mark_cells(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    for (int32_t block = range.begin; block < range.end; block++)
        for (int plane = 0; plane < BLOCK_PLANES; plane++) {
            const BlockPlaces at = level_places(level, plane, block);
            FOR_LANES(BLOCK_LANES) {
                level->response[at.cell + k] = presence(&at, k);
            }
        }
    return 0;
}

ALWAYS_INLINE void coarsen_block(const Level *level, int32_t block, bool finest) {
    const float *mark = level->response;
    float leak[BLOCK_LANES] = {0}, east[BLOCK_LANES] = {0}, south[BLOCK_LANES] = {0};
    for (int plane = 0; plane < BLOCK_PLANES; plane++) {
        const BlockPlaces at = level_places(level, plane, block);
        const float to_east = plane & 1 ? 0.5F : 0, to_south = plane & 2 ? 0.5F : 0;
        FOR_LANES(BLOCK_LANES) {
            const ptrdiff_t cell = at.cell + k;
            leak[k] += finest ? mark[cell] * (4 - NEIGHBOURS(float, mark, at, k)) : level->heat[cell];
            east[k] += to_east * (finest ? mark[cell] * mark[at.right + k] : level->east[cell]);
            south[k] += to_south * (finest ? mark[cell] * mark[at.down + k] : level->south[cell]);
        }
    }
    store_squares(level, block, leak, level->coarser->heat);
    store_squares(level, block, east, level->coarser->east);
    store_squares(level, block, south, level->coarser->south);
}

static double coarsen(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    for (int32_t block = range.begin; block < range.end; block++)
        is_finest(level) ? coarsen_block(level, block, true) : coarsen_block(level, block, false);
    return 0;
}

/* A square's centre is further from the wall than the centres of the cells that leak, which puts a resistance
 * of 1/4 in series with them. No path more than doubles in length, though. A place without a cell has no heat
 * and no conductance, so it stays at 0 whatever its `inverse`. */
static double finish_network(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    for (int32_t block = range.begin; block < range.end; block++)
        for (int plane = 0; plane < BLOCK_PLANES; plane++) {
            const BlockPlaces at = level_places(level, plane, block);
            FOR_LANES(BLOCK_LANES) {
                const float gathered = level->heat[at.cell + k], length = 1 + 0.25F * gathered;
                const float leak = gathered / (length < 2 ? length : 2);
                const float sum = leak + (level->east[at.left + k] + level->east[at.cell + k]) +
                                  (level->south[at.up + k] + level->south[at.cell + k]);
                level->heat[at.cell + k] = leak;
                level->inverse[at.cell + k] = 1 / (sum + (float)(sum == 0));
            }
        }
    return 0;
}

/* What a cell gets from its heat and its neighbours. The finest level's red cells have no heat. */
ALWAYS_INLINE float inflow(const Level *level, const BlockPlaces *at, int k, Colour colour, bool finest) {
    const float *response = level->response, *east = level->east, *south = level->south;
    if (finest && colour == RED)
        return NEIGHBOURS(float, response, *at, k);
    if (finest)
        return NEIGHBOURS(float, response, *at, k) + level->heat[at->black + k];
    return level->heat[at->cell + k] +
           ((east[at->left + k] * response[at->left + k] + east[at->cell + k] * response[at->right + k]) +
            (south[at->up + k] * response[at->up + k] + south[at->cell + k] * response[at->down + k]));
}

ALWAYS_INLINE double relax(const Level *level, BlockRange range, Colour colour, bool finest) {
    for (int32_t block = range.begin; block < range.end; block++)
        FOR_ROWS {
            const BlockPlaces at = level_places(level, plane_of(colour, row), block);
            FOR_LANES(BLOCK_LANES) {
                level->response[at.cell + k] =
                    inflow(level, &at, k, colour, finest) *
                    (finest ? 0.25F * presence(&at, k) : level->inverse[at.cell + k]);
            }
        }
    return 0;
}

static double relax_red(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    return is_finest(level) ? relax(level, range, RED, true) : relax(level, range, RED, false);
}

static double relax_black(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    return is_finest(level) ? relax(level, range, BLACK, true) : relax(level, range, BLACK, false);
}

/* As relax_red() after clearing the response of a coarser level. */
static double start_red(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    for (int32_t block = range.begin; block < range.end; block++)
        FOR_ROWS {
            const ptrdiff_t at = level_at(level, plane_of(RED, row), block);
            FOR_LANES(BLOCK_LANES) {
                level->response[at + k] = level->heat[at + k] * level->inverse[at + k];
            }
        }
    return 0;
}

ALWAYS_INLINE float red_imbalance(const Level *level, const BlockPlaces *at, int k, bool finest) {
    const float gained = inflow(level, at, k, RED, finest), cell = level->response[at->cell + k];
    return finest ? (gained - 4 * cell) * presence(at, k) : gained - cell / level->inverse[at->cell + k];
}

ALWAYS_INLINE double restrict_blocks(const Level *level, BlockRange range, bool finest) {
    for (int32_t block = range.begin; block < range.end; block++) {
        const BlockPlaces even = level_places(level, plane_of(RED, 0), block),
                          odd = level_places(level, plane_of(RED, 1), block);
        float squares[BLOCK_LANES];
        FOR_LANES(BLOCK_LANES) {
            squares[k] = red_imbalance(level, &even, k, finest) + red_imbalance(level, &odd, k, finest);
        }
        store_squares(level, block, squares, level->coarser->heat);
    }
    return 0;
}

/* Hands the heat that is not yet accounted for to the next level. Black cells have none. */
static double restrict_heat(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    return is_finest(level) ? restrict_blocks(level, range, true) : restrict_blocks(level, range, false);
}

ALWAYS_INLINE double prolong_blocks(const Level *level, BlockRange range, bool finest) {
    for (int32_t block = range.begin; block < range.end; block++) {
        const float *even = level->coarser->response + level->block[block].coarse;
        const float *odd = even + level->coarser->plane;
        const float squares[BLOCK_LANES] = {even[0], odd[0], even[1], odd[1],
                                            even[2], odd[2], even[3], odd[3]};
        FOR_ROWS {
            const BlockPlaces at = level_places(level, plane_of(RED, row), block);
            FOR_LANES(BLOCK_LANES) {
                level->response[at.cell + k] += finest ? squares[k] * presence(&at, k) : squares[k];
            }
        }
    }
    return 0;
}

/* Adds the next level's response. Black cells are about to be overwritten. */
static double prolong(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    return is_finest(level) ? prolong_blocks(level, range, true) : prolong_blocks(level, range, false);
}

/* The rest is for the finest level. Whatever float32 makes of the direction, the residual and the correction
 * follow it in float64. */

/* Returns residual · response. */
static double measure_energy(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    double sums[BLOCK_LANES] = {0};
    for (int32_t block = range.begin; block < range.end; block++) {
        const BlockPlaces even = level_places(level, plane_of(BLACK, 0), block),
                          odd = level_places(level, plane_of(BLACK, 1), block);
        FOR_LANES(BLOCK_LANES) {
            sums[k] += (double)level->heat[even.black + k] * level->response[even.cell + k] +
                       (double)level->heat[odd.black + k] * level->response[odd.cell + k];
        }
    }
    return add_lanes(sums) / HEAT_SCALE;
}

/* The new direction is the cycle's response plus that share of the old. */
static double turn(const Level *level, BlockRange range, const void *share) {
    const float kept = (float)*(const double *)share;
    for (int32_t block = range.begin; block < range.end; block++)
        FOR_ROWS {
            const BlockPlaces at = level_places(level, plane_of(BLACK, row), block);
            FOR_LANES(BLOCK_LANES) {
                level->direction[at.black + k] =
                    level->response[at.cell + k] + kept * level->direction[at.black + k];
            }
        }
    return 0;
}

/* Extends the direction to the red cells, in their `correction`. Returns direction · A direction, which is
 * then four times the black cells' squares less the red cells'. */
static double measure_curvature(const Level *level, BlockRange range, const void *unused) {
    (void)unused;
    double sums[BLOCK_LANES] = {0};
    for (int32_t block = range.begin; block < range.end; block++)
        FOR_ROWS {
            const BlockPlaces at = level_places(level, plane_of(RED, row), block);
            const ptrdiff_t own = level_at(level, row, block);
            FOR_LANES(BLOCK_LANES) {
                const double black = level->direction[own + k];
                const double red =
                    NEIGHBOURS(double, level->direction, at, k - level->plane) * (0.25F * presence(&at, k));
                level->correction[at.cell + k] = red;
                sums[k] += black * black - red * red;
            }
        }
    return 4 * add_lanes(sums);
}

/* Goes along the direction, and begins the next cycle. Returns the largest residual as the recurrence has it,
 * to float32's precision. */
static double step(const Level *level, BlockRange range, const void *gradient_step) {
    const double length = ((const GradientStep *)gradient_step)->length;
    const double unit = ((const GradientStep *)gradient_step)->unit;
    float largest[BLOCK_LANES] = {0};
    for (int32_t block = range.begin; block < range.end; block++)
        FOR_ROWS {
            const BlockPlaces at = level_places(level, plane_of(BLACK, row), block);
            FOR_LANES(BLOCK_LANES) {
                const double direction = level->direction[at.black + k];
                const double gained = NEIGHBOURS(double, level->correction, at, k) - 4 * direction;
                const double residual = level->residual[at.black + k] + length * gained * presence(&at, k);
                const float heat = (float)(residual * HEAT_SCALE);
                level->correction[at.cell + k] += length * direction * unit;
                level->residual[at.black + k] = residual;
                level->heat[at.black + k] = heat;
                level->response[at.cell + k] = 0.25F * heat;
                largest[k] = largest[k] > fabsf(heat) ? largest[k] : fabsf(heat);
            }
        }
    for (int k = 1; k < BLOCK_LANES; k++)
        largest[0] = largest[0] > largest[k] ? largest[0] : largest[k];
    return largest[0] / HEAT_SCALE;
}

static const MultigridPasses multigrid_passes = {.mark_cells = mark_cells,
                                                 .coarsen = coarsen,
                                                 .finish_network = finish_network,
                                                 .start_red = start_red,
                                                 .relax_red = relax_red,
                                                 .relax_black = relax_black,
                                                 .restrict_heat = restrict_heat,
                                                 .prolong = prolong,
                                                 .measure_energy = measure_energy,
                                                 .turn = turn,
                                                 .measure_curvature = measure_curvature,
                                                 .step = step};
