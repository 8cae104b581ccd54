/* A shorter series for a leap, where a sweep's eigenvalues are known to lie within ±ρ.
 *
 * leap.h expands x^n on all of [-1, 1]. Here x^n = ρ^n (x/ρ)^n is expanded in T(k, x/ρ) instead. No T exceeds
 * 1 at a room's eigenvalues, so the factor ρ^n lets the series end sooner: by a seventh if ρ^n is 1e-4, and
 * by half for a room that settles.
 *
 * Walls have the eigenvalue 1, where the series must still give 1. There, term k is worth its *share*, which
 * is its weight times T(k, 1/ρ). The last term that is kept takes over the shares of all that are cut. */
#pragma once

#include "kernels/math/leap.h"

/* Bounds ρ by a room's area, whatever its shape or its slant. `squares` is at least the count of unit squares
 * that have a cell of the room as a corner.
 *
 * Interpolate a field f linearly over the halves of those squares. Its Dirichlet integral is then E, the sum
 * of the squared differences between neighbours, and its square's integral is at least Σf² - E/4. The
 * Faber-Krahn inequality makes that integral at most E × squares / (π j²), where j is the first zero of the
 * Bessel function J0. And 1 - ρ is the least E / 4Σf². */
HOST_DEVICE double area_decay(int64_t squares) {
    return 1 - 1 / (4 * (double)squares / 18.168 + 1);
}

/* The recurrence is T(k+1) = (2 + excess) x T(k) - T(k-1). Rounding down keeps the bound true, and makes
 * 2 + excess exact. */
HOST_DEVICE double scaled_excess(double decay) {
    return fmax(0, floor((2 / decay - 2) * 0x1p40 - 0.01)) * 0x1p-40;
}

/* Room enough for scaled_weights(). The shares are the chances of a random walk that drifts by less than
 * √excess per step. By Hoeffding's inequality, those over 12 √n beyond that weigh under 1e-31. */
HOST_DEVICE int64_t scaled_most_weights(int64_t sweeps, double excess) {
    const double n = (double)sweeps;
    return (int64_t)fmin(n / 4, (n * sqrt(excess) + 12 * sqrt(n)) / 4 + 1) + 1;
}

/* As leap_weights(), with an error of at most twice `tail` at any eigenvalue of the room. `at_walls` is
 * scratch space as long as `weight`. The sweeps are no more than leap_sweeps_to_settle(), so nothing
 * overflows. */
HOST_DEVICE int64_t scaled_weights(int64_t sweeps, double excess, double tail, double *weight,
                                   double *at_walls) {
    const double half = (double)sweeps / 2;
    int64_t count = scaled_most_weights(sweeps, excess);
    double chance = 1, term = 1, slope = -excess / 2; /* T(k, 1/ρ), and that less T(k-1, 1/ρ) */
    double total = weight[0] = at_walls[0] = 1;
    for (int64_t k = 1; k < count; k++) {
        const double lead = 2 * (double)k; /* steps to the right, beyond half of them */
        chance *= (half - lead + 2) / (half + lead - 1) * (half - lead + 1) / (half + lead);
        for (int step = 0; step < 4; step++) {
            slope += excess * term;
            term += slope;
        }
        weight[k] = 2 * chance; /* or to the left */
        at_walls[k] = term;
        total += weight[k] * term;
    }
    /* What is cut, and what the last term gains, are each at most cut / T(last, 1/ρ). */
    double cut = 0;
    for (; count > 2; count--) {
        const double more = cut + weight[count - 1] * at_walls[count - 1];
        if (more > tail * total * at_walls[count - 2])
            break;
        cut = more;
    }
    weight[count - 1] += cut / at_walls[count - 1];
    for (int64_t k = 0; k < count; k++)
        weight[k] /= total;
    return count;
}
