/* The stop rules of wings that advance apart, against testing after every sweep. Each wing's measure is a
 * made-up function of its sweeps, and the wings take their legs in random order. */
#include "common/random.h"
#include "kernels/cuda/legs.h"
#include "tests/unit/check.h"

enum { WINGS = 4 };

typedef struct {
    Settings settings;
    double slack;
    double rate[WINGS];
    int32_t cliff[WINGS]; /* the sweep at which the decay suddenly quickens, against all prediction */
} Case;

/* It jitters by as much as rounding is allowed to. */
static uint64_t measure_after(const Case *test, int wing, int32_t sweeps) {
    const double smooth = exp(-test->rate[wing] * (sweeps + 30 * fmax(0, sweeps - test->cliff[wing])));
    const double jitter = (double)(random_mix((uint64_t)sweeps * WINGS + (uint64_t)wing) % 100) / 100;
    return test->settings.stop == STOP_CHANGE ? change_bits(smooth + test->slack * jitter)
                                              : residual_term(smooth, test->settings.tol);
}

static int32_t plain_stop(const Case *test, bool *held) {
    const Settings *settings = &test->settings;
    int32_t sweeps = 0;
    for (*held = false; !*held && sweeps < settings->max_sweeps;) {
        sweeps++;
        uint64_t total = 0;
        *held = settings->stop == STOP_CHANGE ||
                (settings->stop == STOP_RESIDUAL && sweeps % settings->check_every == 0);
        for (int wing = 0; *held && wing < WINGS; wing++) {
            const uint64_t measure = measure_after(test, wing, sweeps);
            *held = settings->stop == STOP_CHANGE ? change_value(measure) < settings->tol
                                                  : (total = residual_add(total, measure)) < RESIDUAL_FULL;
        }
    }
    return sweeps;
}

/* False if the wing has nothing more to do in this round. */
static bool take_leg(const Case *test, Entry *entry, Wing *wings, int wing) {
    Progress *progress = &wings[wing].progress;
    const int32_t own = legs_least(progress, &test->settings);
    entry->least = own > entry->least ? own : entry->least;
    const int32_t sweeps = legs_plan(progress, &test->settings, test->slack, entry->least, LONGEST_LEG);
    CHECK(sweeps >= 0 && sweeps <= LONGEST_LEG);
    if (sweeps == 0)
        return false;
    const Order leg = {(uint16_t)sweeps,
                       .measured = rule_is_tested(&test->settings, progress->sweeps + sweeps)};
    legs_record(progress, &test->settings, test->slack, entry->least, leg,
                leg.measured ? measure_after(test, wing, progress->sweeps + sweeps) : 0, 0);
    return true;
}

static Entry solve(const Case *test, Random *random, int *legs) {
    Entry entry = {.shape.wings = WINGS};
    Wing wings[WINGS] = {{.cells = 1}, {.cells = 1}, {.cells = 1}, {.cells = 1}};
    *legs = 0;
    while (!entry.finished) {
        for (unsigned working = (1 << WINGS) - 1; working;) {
            const int wing = random_below(random, WINGS);
            if (working >> wing & 1 && take_leg(test, &entry, wings, wing))
                ++*legs;
            else
                working &= ~(1U << wing);
        }
        legs_judge(&entry, wings, &test->settings);
    }
    for (int wing = 0; wing < WINGS; wing++)
        CHECK(wings[wing].progress.sweeps == entry.sweeps);
    return entry;
}

static void wings_stop_at_the_very_sweep_that_the_rule_names(void) {
    Random random = {7};
    for (int k = 0; k < 600; k++) {
        Case test = {settings_default(METHOD_JACOBI, (StopRule)(k % 3))};
        test.settings.max_sweeps = k < 9 ? k / 3 : random_below(&random, 4000);
        test.settings.check_every = 1 + random_below(&random, k % 2 ? 5 : 1500);
        test.slack = test.settings.tol * pow(10, 0.5 - random_below(&random, 6));
        for (int wing = 0; wing < WINGS; wing++) {
            test.rate[wing] = 0.002 + 0.02 * random_unit(&random);
            test.cliff[wing] = random_below(&random, 4000);
        }
        bool held;
        int legs;
        const int32_t sweeps = plain_stop(&test, &held);
        const Entry entry = solve(&test, &random, &legs);
        CHECK(entry.sweeps == sweeps && entry.held == held);
    }
}

static void a_steady_decay_takes_few_legs_and_wastes_none(void) {
    Random random = {1};
    const Case test = {settings_default(METHOD_JACOBI, STOP_CHANGE),
                       legs_slack(WARM_WALL),
                       {0.001, 0.002, 0.004, 0.01},
                       {INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
    int legs;
    const Entry entry = solve(&test, &random, &legs);
    CHECK(entry.sweeps == 9211 && entry.updates == WINGS * 9211 && legs < WINGS * 25);
}

int main(void) {
    RUN(wings_stop_at_the_very_sweep_that_the_rule_names);
    RUN(a_steady_decay_takes_few_legs_and_wastes_none);
    return 0;
}
