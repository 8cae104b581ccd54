/* A shorter series for a leap, where a sweep's eigenvalues are known to lie within ±ρ.
 *
 * leap.h expands x^n in Chebyshev's polynomials T(k, x), which suit all of [-1, 1]. Here it is expanded in
 * P(k, x) = ρ^k T(k, x/ρ), for which P(k+1) = 2 x P(k) - ρ² P(k-1). The weight of term k is ρ^(n-k) times
 * what it was, and no term exceeds ρ^k at a room's eigenvalues. That gains a factor of ρ^n, which lets the
 * series end sooner: by a seventh if ρ^n is 1e-4, and by half for a room that settles.
 *
 * Walls have the eigenvalue 1, where the series must still give 1. There, term k is worth its *share*: its
 * weight times P(k, 1). The last term that is kept takes over the shares of all that are cut. */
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

/* ρ², rounded up by more than the C library's last bits can move it. */
HOST_DEVICE double scaled_damping(double decay) {
    return fmin(1, ceil(decay * decay * 0x1p40 + 0.01) * 0x1p-40);
}

/* Room enough for scaled_weights(). The shares are the chances of a random walk that drifts by √(1 - ρ²) per
 * step. By Hoeffding's inequality, those over 12 √n beyond the drift weigh under 1e-31. */
HOST_DEVICE int64_t scaled_most_weights(int64_t sweeps, double damping) {
    const double n = (double)sweeps;
    return (int64_t)fmin(n / 4, (n * sqrt(1 - damping) + 12 * sqrt(n)) / 4 + 1) + 1;
}

/* As leap_weights(), with an error of at most twice `tail` at any eigenvalue of the room. `at_walls` is
 * scratch space as long as `weight`. The sweeps are at most leap_sweeps_to_settle(), so nothing overflows. */
HOST_DEVICE int64_t scaled_weights(int64_t sweeps, double damping, double tail, double *weight,
                                   double *at_walls) {
    const double half = (double)sweeps / 2;
    int64_t count = scaled_most_weights(sweeps, damping);
    double chance = 1, term = 1, slope = 0; /* P(k, 1), and P(k+1, 1) less that */
    double in_room = 1;                     /* ρ^k */
    double total = weight[0] = at_walls[0] = 1;
    for (int64_t k = 1; k < count; k++) {
        const double lead = 2 * (double)k; /* steps to the right, beyond half of them */
        chance *=
            (half - lead + 2) * (half - lead + 1) / ((half + lead - 1) * (half + lead) * damping * damping);
        for (int step = 0; step < 4; step++) {
            const double next = term + slope;
            slope += (1 - damping) * term;
            term = next;
        }
        in_room *= damping * damping;
        weight[k] = 2 * chance; /* or to the left */
        at_walls[k] = term;
        total += weight[k] * term;
    }
    /* A term is worth at most ρ^k / P(k, 1) of its share in the room, and that falls with k. So the last
     * term's ratio bounds both what is cut and what that term gains. */
    double cut = 0;
    for (; count > 2; count--) {
        const double more = cut + weight[count - 1] * at_walls[count - 1];
        in_room /= damping * damping;
        if (more * in_room > tail * total * at_walls[count - 2])
            break;
        cut = more;
    }
    weight[count - 1] += cut / at_walls[count - 1];
    for (int64_t k = 0; k < count; k++)
        weight[k] /= total;
    return count;
}
