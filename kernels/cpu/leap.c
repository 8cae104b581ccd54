/* A sweep is an affine map J. Let v(0) = u, v(1) = J(u) and v(k+1) = 2 J(v(k)) - v(k-1). Then J(v(k)) is
 * the mean of v(k-1) and v(k+1): a sweep moves k as a random walk does. So n sweeps give the mean of
 * v(k), weighted by the chance that an n-step walk ends at distance k. Walks rarely stray beyond a few
 * times √n, so the other terms are left out. docs/kernels.md derives the error bound. */
#include "kernels/cpu/leap.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHORTEST_LEAP = 200, /* sweeps; a shorter one would need nearly as many terms, and they cost more */
    QUICK_ZONE = 400,    /* sweeps to settle */
};

/* These two are fractions of the zone's magnitude. */
static const double CUT_A_SWEEP = 0x1p-52; /* the error that cutting the series may add, for each sweep */
static const double SETTLED = 0x1p-40;     /* this near to the steady state, a zone stops */

/* The method's promise: this many °C, and in proportion if the magnitude exceeds a warm wall's. */
static const double PROMISE = 1e-8;

/* Bounds the L2 distance from the steady state after that many sweeps, as a fraction of the magnitude. */
static double distance_at(const Zone *zone, int64_t sweeps) {
    return 2 * sqrt((double)zone->grid.shape.cells) * pow(zone->decay, (double)sweeps);
}

static int64_t sweeps_to_settle(const Zone *zone) {
    const double sweeps = log(SETTLED / distance_at(zone, 0)) / log(zone->decay);
    return zone->decay < 1 && sweeps < INT32_MAX ? (int64_t)sweeps + 1 : INT32_MAX;
}

bool leap_pays(const Zone *zone) {
    return sweeps_to_settle(zone) > QUICK_ZONE;
}

/* The weights of v(0), v(4), v(8), ... for a count of sweeps that 4 divides, summing to 1, without the
 * last ones, which together weigh at most `tail`. Returns how many there are, or 0 for lack of memory. */
static int64_t find_weights(int64_t sweeps, double tail, double **weights) {
    /* By Hoeffding's inequality, walks that end beyond 12 √n weigh under 1e-31: less than any tail. */
    const double half = (double)sweeps / 2;
    int64_t count = (int64_t)fmin(half / 2, 3 * sqrt((double)sweeps)) + 1;
    double *weight = *weights = malloc((size_t)count * sizeof *weight);
    if (!weight)
        return 0;
    double chance = 1, total = weight[0] = 1;
    for (int64_t k = 1; k < count; k++) {
        const double lead = 2 * (double)k; /* steps to the right, beyond half of them */
        chance *= (half - lead + 2) / (half + lead - 1) * (half - lead + 1) / (half + lead);
        weight[k] = 2 * chance; /* or to the left */
        total += weight[k];
    }
    double cut = 0;
    while (count > 2 && cut + weight[count - 1] <= tail * total)
        cut += weight[--count];
    for (int64_t k = 0; k < count; k++)
        weight[k] /= total - cut;
    return count;
}

/* With every other even term left out, an eigenvalue x gives x^n + (1 - x²)^(n/2) in place of x^n. The
 * stray part is large only where x is near 0, so p plain sweeps shrink it below (p / en)^(p/2). Returns
 * a p that makes it at most `stray`, and leaves of `sweeps` an n that 4 divides. */
static int64_t plain_sweeps_after(int64_t sweeps, double stray) {
    int64_t plain = 4 + sweeps % 4;
    while (2 * plain < sweeps &&
           pow((double)plain / (M_E * (double)(sweeps - plain)), (double)plain / 2) > stray)
        plain += 4;
    return plain;
}

typedef enum { BEGIN_SUM, TAKE_SUM } SumAction;

/* Sets the third line to `weight` times the newer colour's pairs, or the other way round. */
static bool move_sum(Zone *zone, SumAction action, double weight, const Task *task) {
    const Grid *grid = &zone->grid;
    for (int32_t k = 0; k < grid->shape.span_count; k++) {
        const Run run = grid_run(grid, zone->spans[k], grid->newer);
        double *sum = run.cell + (2 - grid->newer) * grid->pitch;
        double *to = action == BEGIN_SUM ? sum : run.cell;
        const double *from = action == BEGIN_SUM ? run.cell : sum;
        for (ptrdiff_t at = 0; at < ((run.length + 1) & ~1); at++)
            to[at] = weight * from[at];
        if (!task_wanted(task))
            return false;
    }
    return true;
}

/* The terms that count all fall on the colour that is newer at the start. That colour alone leaps, and
 * the plain sweeps bring the other one after it. */
static bool leap(Zone *zone, int64_t sweeps, const Task *task) {
    /* No term is further from the steady state than v(0). A third of the error may come from the terms
     * that are cut, as much from the others' weights growing in their place, and a third may stray. */
    const double third = CUT_A_SWEEP * (double)sweeps / distance_at(zone, zone->now.sweeps) / 3;
    const int64_t plain = plain_sweeps_after(sweeps, third);
    double *weights;
    const int64_t count = find_weights(sweeps - plain, third, &weights);
    if (count == 0)
        return fail_memory(task->error);
    Grid *grid = &zone->grid;
    const bool done = move_sum(zone, BEGIN_SUM, weights[0], task) && grid_sweep(grid, 1, task) &&
                      grid_recur(grid, 4 * (count - 1) - 1, weights + 1, task) &&
                      move_sum(zone, TAKE_SUM, 1, task) && grid_sweep(grid, plain, task);
    free(weights);
    return done;
}

bool leap_to(Zone *zone, int64_t sweep, const Task *task) {
    Progress *now = &zone->now;
    const int64_t settled = sweeps_to_settle(zone), until = sweep < settled ? sweep : settled;
    const int64_t sweeps = until - now->sweeps;
    const bool leaps = sweeps >= SHORTEST_LEAP;
    if (!(leaps ? leap(zone, sweeps, task) : grid_sweep(&zone->grid, sweeps, task)))
        return false;
    now->frozen = until == settled;
    if (leaps || now->frozen || now->error > 0)
        now->error = (double)until * (zone_rounding(zone) + CUT_A_SWEEP * zone->magnitude) +
                     (now->frozen ? 2 * SETTLED * zone->magnitude : 0);
    return true;
}

static bool has_near_tie(const Run *run, double error) {
    bool found = false;
    for (ptrdiff_t at = 0; at < run->length; at += 2)
        found |= (fabs(run->cell[at] - WARM_ABOVE) <= error) | (fabs(run->cell[at] - COLD_BELOW) <= error);
    return found;
}

bool leap_confirm(Zone *zone, const Task *task) {
    const double error = zone->now.error;
    bool doubt = error > PROMISE * fmax(1, zone->magnitude / WARM_WALL);
    for (int32_t k = 0; error > 0 && !doubt && k < zone->grid.shape.span_count; k++) {
        for (int colour = 0; colour < 2; colour++) {
            const Run run = grid_run(&zone->grid, zone->spans[k], colour);
            doubt |= has_near_tie(&run, error);
        }
        if (!task_wanted(task))
            return false;
    }
    return !doubt || zone_fall_back(zone, task);
}
