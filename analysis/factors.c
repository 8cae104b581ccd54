#include "analysis/factors.h"

/* A factor below this is worth a finding. */
#define HARMLESS 0.9

const char *const factor_names[FACTOR_COUNT + 1] = {"imbalance", "master", "disk", "cores", "none"};

double point_factor(const ScalingPoint *point, Factor factor) {
    const double factors[FACTOR_COUNT] = {
        [FACTOR_IMBALANCE] = point->load_balance,
        [FACTOR_MASTER] = point->communication_efficiency,
        [FACTOR_DISK] = 1 - point->loading / point->busy,
        [FACTOR_CORES] = point->solve_scaling,
    };
    return factors[factor];
}

Factor point_lowest_factor(const ScalingPoint *point, unsigned skipped) {
    Factor lowest = FACTOR_NONE;
    double least = HARMLESS;
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++) {
        if (!(skipped >> factor & 1) && point_factor(point, factor) < least) {
            least = point_factor(point, factor);
            lowest = factor;
        }
    }
    return lowest;
}

Factor point_limit(const ScalingPoint *point) {
    return point_lowest_factor(point, 0);
}
