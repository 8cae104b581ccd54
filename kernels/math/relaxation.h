/* Red-black over-relaxation towards the steady state. A step updates one colour of the chessboard in place:
 *
 *     cell += ω × (the mean of its neighbours - cell)
 *
 * If a sweep shrinks the error by ρ, then with Young's ω a step shrinks it by about exp(-√(2 (1 - ρ))).
 * Nothing here needs to be right, since kernels/math/steady.h proves the result. A ρ that is too high costs
 * few steps, but one that is too low costs many. */
#pragma once

#include "kernels/math/leap.h"

/* About the highest ρ that a room of this box and area can have. Of all shapes with one area, the disc is
 * the slowest (Faber and Krahn): its Laplacian's least eigenvalue is 18.17 over the area. */
HOST_DEVICE double relaxation_decay(int32_t rows, int32_t cols, int64_t cells) {
    const double side = sqrt((double)cells) + 1; /* from wall to wall */
    return fmax(0.1, fmin(box_decay(rows, cols), 1 - 18.17 / 4 / (side * side)));
}

HOST_DEVICE double relaxation_factor(double decay) {
    return 2 / (1 + sqrt(1 - decay * decay));
}

/* How much the logarithm of the error falls per step. */
HOST_DEVICE double relaxation_rate(double decay) {
    return -log(relaxation_factor(decay) - 1) / 2;
}
