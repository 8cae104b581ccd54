#include "kernels/math/tally.h"

#include <string.h>

#include "common/error.h"

__extension__ typedef __int128 Wide;

double tally_scale(double magnitude) {
    /* Doubling leaves room for a method that overshoots; the floor keeps the scale finite. */
    int exponent;
    frexp(fmax(2 * magnitude, 0x1p-900), &exponent);
    return ldexp(1, TALLY_BITS - exponent);
}

void tally_merge(Tally *tally, const Tally *more) {
    for (size_t k = 0; k < COUNT_OF(more->sums.sum); k++)
        tally->sums.sum[k] += more->sums.sum[k];
    for (size_t k = 0; k < COUNT_OF(more->sums.squares); k++)
        tally->sums.squares[k] += more->sums.squares[k];
    tally->sums.above += more->sums.above;
    tally->sums.below += more->sums.below;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        tally->counts[bin] += more->counts[bin];
}

/* The sum of (x - centre)², which can need 152 bits. Each limb of Σx² - 2 centre Σx + n centre² is
 * formed exactly, and the carries are settled before anything is rounded. */
static double squares_about(const TallySums *sums, int64_t cells, uint64_t centre) {
    const Wide limb_of_centre[2] = {centre & UINT32_MAX, centre >> 32};
    Wide limb[4] = {sums->squares[0], sums->squares[1], sums->squares[2], sums->squares[3]};
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            limb[i + j] += limb_of_centre[i] * (cells * limb_of_centre[j] - 2 * (Wide)sums->sum[j]);
    double total = 0;
    for (int k = 0; k < 3; k++) {
        total += ldexp((double)(limb[k] & UINT32_MAX), 32 * k);
        limb[k + 1] += limb[k] >> 32;
    }
    return total + ldexp((double)limb[3], 96);
}

/* The mean, to the nearest integer. */
static uint64_t centre_of(const uint64_t sum[2], int64_t cells) {
    return (uint64_t)((((Wide)sum[1] << 32) + sum[0] + cells / 2) / cells);
}

double tally_mean(const uint64_t sum[2], int64_t cells, double scale) {
    return (double)((int64_t)centre_of(sum, cells) - ((int64_t)1 << TALLY_BITS)) / scale;
}

void tally_finish(const Tally *tally, double scale, Answer *answer) {
    const TallySums *sums = &tally->sums;
    int64_t cells = 0;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++)
        cells += tally->counts[bin];
    answer->cells = cells;
    answer->mean_temp = tally_mean(sums->sum, cells, scale);
    answer->std_temp = sqrt(squares_about(sums, cells, centre_of(sums->sum, cells)) / (double)cells) / scale;
    answer->pct_above_18 = tally_percent(sums->above, cells);
    answer->pct_below_15 = tally_percent(sums->below, cells);
    memcpy(answer->counts, tally->counts, sizeof answer->counts);
}
