/* The stop rules for wings that advance apart. Pure logic, which C and CUDA both compile.
 *
 * A building has one shared number, `least`: it is known not to stop sooner. Any wing that by itself
 * breaks the rule raises it. Wings advance in legs of plain sweeps, and take the rule's measure only at
 * a leg's end. A round is over when each wing has reached `least` and cannot raise it. If all then stand
 * at the same sweep, the rule is judged there for the whole building; if not, another round follows.
 *
 * Under the change rule a wing may run past `least`. Its largest change can grow only by rounding, by
 * less than `slack` a sweep. So if the change is still that far above the tolerance at the end of a leg,
 * every sweep of the leg broke the rule. If it is not, the leg is thrown away and a shorter one tried.
 * A leg of one sweep needs no such proof. The decay of the change predicts how far it is safe to go:
 * a bad guess costs time, but never changes the result. */
#pragma once

#include <string.h>

#include "kernels/cuda/layout.h"

enum { FIRST_LEG = 64 };

/* Changes are not negative, so their bits order as they do. */
SHARED_INLINE uint64_t change_bits(double change) {
    uint64_t bits;
    memcpy(&bits, &change, sizeof bits);
    return bits;
}

SHARED_INLINE double change_value(uint64_t bits) {
    double change;
    memcpy(&change, &bits, sizeof change);
    return change;
}

SHARED_INLINE int32_t fewer(int64_t one, int32_t other) {
    return one < other ? (int32_t)one : other;
}

SHARED_INLINE bool rule_holds(const Settings *settings, uint64_t measure) {
    return measure < (settings->stop == STOP_CHANGE ? change_bits(settings->tol) : RESIDUAL_FULL);
}

SHARED_INLINE bool rule_is_tested(const Settings *settings, int32_t sweeps) {
    return settings->stop == STOP_CHANGE ||
           (settings->stop == STOP_RESIDUAL && sweeps % settings->check_every == 0);
}

/* The first count beyond `sweeps` at which a building can stop, or the most that it may make. */
SHARED_INLINE int32_t rule_next_stop(const Settings *settings, int32_t sweeps) {
    const int64_t stride = settings->stop == STOP_CHANGE ? 1 : settings->check_every;
    return settings->stop == STOP_FIXED ? settings->max_sweeps
                                        : fewer((sweeps / stride + 1) * stride, settings->max_sweeps);
}

/* A new value is off by at most 2.25 M 2^-53, plus half of the least subnormal. A change is between two
 * such values, and is itself rounded. This is nearly twice what that adds up to. */
SHARED_INLINE double legs_slack(double magnitude) {
    return magnitude * 0x1p-49 + 0x1p-1072;
}

/* The sweeps that the building needs, as far as this wing can tell. */
SHARED_INLINE int32_t legs_least(const Progress *progress, const Settings *settings) {
    return progress->measured && rule_holds(settings, progress->measure)
               ? progress->sweeps
               : rule_next_stop(settings, progress->sweeps);
}

/* How many more sweeps the wing will probably, and provably, go on breaking the change rule. */
SHARED_INLINE double legs_guess(const Progress *progress, double tol, double slack) {
    if (!progress->measured)
        return progress->caution ? progress->caution : FIRST_LEG;
    const double change = change_value(progress->measure);
    if (change < tol)
        return 0;
    const double provable = fmin((double)progress->caution, (change - tol) / (2 * slack));
    return progress->decay > 0 ? fmin(provable, 0.95 * log(change / tol) / progress->decay) : provable;
}

/* The sweeps of the next leg, at most `longest`; 0 if the wing must wait for the others. `least` must
 * take account of legs_least(). */
SHARED_INLINE int32_t legs_plan(const Progress *progress, const Settings *settings, double slack,
                                int32_t least, int32_t longest) {
    const int32_t sure = least - progress->sweeps;
    if (sure == 0 || settings->stop != STOP_CHANGE)
        return fewer(sure, longest);
    const int32_t guess = (int32_t)legs_guess(progress, settings->tol, slack);
    return fewer(sure > guess ? sure : guess, fewer(settings->max_sweeps - progress->sweeps, longest));
}

/* Keeps or throws away a finished leg, whose result is in `field`. */
SHARED_INLINE void legs_record(Progress *progress, const Settings *settings, double slack, int32_t least,
                               Order leg, uint64_t measure, int field) {
    progress->computed += leg.sweeps;
    if (settings->stop == STOP_CHANGE) {
        const double change = change_value(measure), before = change_value(progress->measure);
        if (progress->sweeps + leg.sweeps > least && change - settings->tol < leg.sweeps * slack) {
            progress->caution = (leg.sweeps + 3) / 4;
            return;
        }
        progress->decay = change > 0 && change < before ? log(before / change) / leg.sweeps : 0;
        progress->caution = fewer(2 * (progress->caution ? progress->caution : FIRST_LEG), LONGEST_LEG);
    }
    progress->sweeps += leg.sweeps;
    progress->field = field;
    progress->measured = leg.measured;
    progress->measure = measure;
}

/* Ends a round: either the building is finished, or its wings have further to go. */
SHARED_INLINE void legs_judge(Entry *entry, const Wing *wings, const Settings *settings) {
    uint64_t total = 0;
    int64_t updates = 0;
    bool measured = true;
    for (int32_t k = 0; k < entry->shape.wings; k++) {
        const Progress *progress = &wings[k].progress;
        if (progress->sweeps < entry->least)
            return;
        if (settings->stop == STOP_RESIDUAL)
            total = residual_add(total, progress->measure);
        else if (progress->measure > total)
            total = progress->measure;
        measured &= progress->measured;
        updates += progress->computed * wings[k].cells;
    }
    entry->held = measured && rule_holds(settings, total);
    entry->finished = entry->held || entry->least == settings->max_sweeps;
    entry->sweeps = entry->least;
    entry->updates = updates;
    if (!entry->finished)
        entry->least = rule_next_stop(settings, entry->least);
}
