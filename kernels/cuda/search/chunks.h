/* The search for the stop sweep by plain sweeps. Pure logic, which C and CUDA both compile.
 *
 * A building has one shared number, `least`: it is known not to stop sooner. Any group that by itself
 * breaks the rule raises it. Groups advance in chunks of plain sweeps, and take the rule's measure only at
 * a chunk's end. A round is over when each group has reached `least` and cannot raise it. If all then stand
 * at the same sweep, the rule is judged there for the whole building; if not, another round follows.
 *
 * Under the change rule a group may run past `least`. Its largest change can grow only by rounding, by
 * less than `slack` per sweep, which is rounding_per_sweep(). So if the change is still that far above the
 * tolerance at the end of a chunk, every sweep of the chunk broke the rule. If it is not, the chunk is thrown
 * away and a shorter one tried. A chunk of one sweep needs no such proof. The decay of the change predicts
 * how far it is safe to go: a bad guess costs time, but never changes the result. */
#pragma once

#include "kernels/cuda/layout.h"
#include "kernels/math/rounding.h"
#include "kernels/math/stop_rule.h"

enum { FIRST_CHUNK = 64 };

/* The sweeps that the building needs, as far as this group can tell. */
HOST_DEVICE int32_t chunks_least(const GroupState *state, const SolverSettings *settings) {
    return state->measured && stop_holds(settings, state->measure) ? state->sweeps
                                                                   : stop_next(settings, state->sweeps);
}

/* How many more sweeps the group will probably, and provably, go on breaking the change rule. */
HOST_DEVICE double chunks_guess(const GroupState *state, double tol, double slack) {
    if (!state->measured)
        return state->caution ? state->caution : FIRST_CHUNK;
    const double change = change_value(state->measure);
    if (change < tol)
        return 0;
    const double provable = fmin((double)state->caution, (change - tol) / (2 * slack));
    return state->decay > 0 ? fmin(provable, 0.95 * log(change / tol) / state->decay) : provable;
}

/* The sweeps of the next chunk, at most `longest`; 0 if the group must wait for the others. `least` must
 * take account of chunks_least(). */
HOST_DEVICE int32_t chunks_plan(const GroupState *state, const SolverSettings *settings, double slack,
                                int32_t least, int32_t longest) {
    const int32_t sure = least - state->sweeps;
    if (sure == 0 || settings->stop != STOP_CHANGE)
        return fewer(sure, longest);
    const int32_t guess = (int32_t)chunks_guess(state, settings->tol, slack);
    return fewer(sure > guess ? sure : guess, fewer(settings->max_sweeps - state->sweeps, longest));
}

/* Keeps or throws away a finished chunk, whose result is in `field`. */
HOST_DEVICE void chunks_record(SubdomainGroup *group, const SolverSettings *settings, double slack,
                               int32_t least, ChunkOrder chunk, int field) {
    GroupState *state = &group->state;
    const uint64_t measure = group->measure;
    state->updates += chunk.steps * group->cells;
    if (settings->stop == STOP_CHANGE) {
        const double change = change_value(measure), before = change_value(state->measure);
        if (state->sweeps + chunk.steps > least && change - settings->tol < chunk.steps * slack) {
            state->caution = (chunk.steps + 3) / 4;
            return;
        }
        state->decay = change > 0 && change < before ? log(before / change) / chunk.steps : 0;
        state->caution = fewer(2 * (state->caution ? state->caution : FIRST_CHUNK), LONGEST_CHUNK);
    }
    state->sweeps += chunk.steps;
    state->field = field;
    state->measured = chunk.measured;
    state->measure = measure;
}

/* Ends a round: either the building is finished, or its groups have further to go. */
HOST_DEVICE void chunks_judge(BatchEntry *entry, const SubdomainGroup *groups,
                              const SolverSettings *settings) {
    uint64_t total = 0;
    int64_t updates = 0;
    bool measured = true;
    for (int32_t k = 0; k < entry->shape.groups; k++) {
        const GroupState *state = &groups[k].state;
        if (state->sweeps < entry->least)
            return;
        total = stop_combine(settings->stop, total, state->measure);
        measured &= state->measured;
        updates += state->updates;
    }
    entry->held = measured && stop_holds(settings, total);
    entry->finished = entry->held || entry->least == settings->max_sweeps;
    entry->sweeps = entry->least;
    entry->updates = updates;
    if (!entry->finished)
        entry->least = stop_next(settings, entry->least);
}
