/* How the blocks that work on a wing keep in step. One thread of each block makes these calls.
 *
 * Blocks join as they come free, and a leg is shared among those that had joined when it was ordered.
 * So a block only ever waits for blocks that are running, and no mix of launches, and no card too small
 * for the wing, can deadlock. The last member to finish a leg records it and orders the next. */
#pragma once

#include "kernels/cuda/launch.cuh"

struct Member {
    Entry *entry;
    Wing *wing;
    int32_t rank; /* in the order of joining */
};

/* A leg never writes the field that it starts from, so that it can be thrown away. */
__device__ inline int field_after(Order order, int pass) {
    return (order.field + 1 + pass % 2) % TILE_FIELDS;
}

template <class Word>
__device__ inline Word peek(const Word *word) {
    return *static_cast<const volatile Word *>(word);
}

__device__ inline uint8_t team_round(const Launch &launch, const Member &member) {
    return (uint8_t)(member.entry->rounds + launch.round + 1);
}

/* Every seat is taken once in every round. */
__device__ inline uint32_t team_earlier_seats(const Launch &launch, const Member &member) {
    return (member.entry->rounds + launch.round) * (uint32_t)member.wing->seats;
}

__device__ inline int32_t team_size(const Launch &launch, const Member &member) {
    return (int32_t)(peek(&member.wing->joined) - team_earlier_seats(launch, member));
}

/* Legs are short while more members may come, and never so long that cancelling has to wait. */
__device__ inline int32_t team_longest_leg(const Wing *wing, int32_t members, int32_t turns) {
    constexpr int32_t SHORT_LEG = 16, LEG_EFFORT = 4096;
    const int32_t longest = fewer(LEG_EFFORT / turns, LONGEST_LEG);
    return members < wing->seats || longest < SHORT_LEG ? SHORT_LEG : longest;
}

/* Orders the next leg, or sends the team home. The last wing to go home ends the building's round. */
__device__ inline void team_give_order(const Launch &launch, const Member &member) {
    /* A round is bounded, so that one endless building cannot hold back the rest of its batch. */
    constexpr uint32_t ROUND_EFFORT = 1 << 16;
    Entry *entry = member.entry;
    Wing *wing = member.wing;
    const Settings *settings = &launch.settings;
    const bool rest = *launch.current_epoch != launch.epoch || wing->effort >= ROUND_EFFORT;
    const int32_t members = team_size(launch, member), turns = (wing->patches + members - 1) / members;
    const Progress progress = wing->progress;
    const int32_t own = legs_least(&progress, settings), others = atomicMax(&entry->least, own);
    const int32_t sweeps =
        rest ? 0
             : legs_plan(&progress, settings, legs_slack(entry->shape.magnitude), own > others ? own : others,
                         team_longest_leg(wing, members, turns));
    const Order order = {(uint16_t)sweeps,           (uint16_t)members,
                         team_round(launch, member), (uint8_t)(wing->order.serial + 1),
                         (uint8_t)progress.field,    rule_is_tested(settings, progress.sweeps + sweeps)};
    wing->effort = sweeps > 0 ? wing->effort + (uint32_t)(sweeps * turns) : 0;
    wing->arrived = 0;
    wing->sum = wing->measure = 0;
    unsigned long long word;
    memcpy(&word, &order, sizeof word);
    __threadfence();
    atomicExch(reinterpret_cast<unsigned long long *>(&wing->order), word);

    const uint32_t last_wing = (uint32_t)entry->shape.wings - 1;
    if (sweeps == 0 && atomicInc(&entry->wings_done, last_wing) == last_wing) {
        __threadfence();
        legs_judge(entry, entry_wings(entry), settings);
    }
}

/* Takes the next seat in the launch's queue. With none left, the member has no wing. */
__device__ inline Member team_join(const Launch &launch) {
    /* Each block draws one ticket too many, and the very last puts the counter back to 0. */
    const int32_t seat = (int32_t)atomicInc(launch.ticket, (uint32_t)launch.seats + gridDim.x - 1);
    if (seat >= launch.seats)
        return {};
    Entry *entry = entry_of_seat(launch, seat);
    const int32_t *wing_of_seat = reinterpret_cast<const int32_t *>(entry->memory + entry->shape.seats_at);
    Member member = {entry, entry_wings(entry) + wing_of_seat[seat - entry->first_seat], 0};
    member.rank = (int32_t)(atomicAdd(&member.wing->joined, 1U) - team_earlier_seats(launch, member));
    if (member.rank > 0)
        return member;
    /* The first waits for others, but no longer than those present would take over a short leg. */
    constexpr int MICROSECONDS_A_PATCH = 8;
    for (int32_t waited = 0, members = 1;
         members < member.wing->seats && waited < member.wing->patches / members * MICROSECONDS_A_PATCH;
         waited++, members = team_size(launch, member))
        __nanosleep(1000);
    team_give_order(launch, member);
    return member;
}

/* Waits for an order that includes this member and is not the one `done`, which is zeros at first. */
__device__ inline Order team_await_order(const Launch &launch, const Member &member, Order done) {
    const uint8_t round = team_round(launch, member);
    for (Order order;; __nanosleep(20)) {
        const unsigned long long word = peek(reinterpret_cast<unsigned long long *>(&member.wing->order));
        memcpy(&order, &word, sizeof order);
        const bool fresh = order.round == round && (done.sweeps == 0 || order.serial != done.serial);
        if (fresh && (order.sweeps == 0 || member.rank < order.members)) {
            __threadfence();
            return order;
        }
    }
}

/* Returns once every member has stored its results of the leg's first `passes` passes. */
__device__ inline void team_end_pass(Wing *wing, Order order, int passes) {
    __threadfence();
    for (uint32_t arrived = atomicAdd(&wing->arrived, 1U) + 1; arrived < (uint32_t)(passes * order.members);
         arrived = peek(&wing->arrived))
        __nanosleep(20);
    __threadfence();
}

__device__ inline void team_end_leg(const Launch &launch, const Member &member, Order order, int passes) {
    Wing *wing = member.wing;
    __threadfence();
    if (atomicAdd(&wing->arrived, 1U) + 1 < (uint32_t)(passes * order.members))
        return;
    __threadfence();
    legs_record(&wing->progress, &launch.settings, legs_slack(member.entry->shape.magnitude),
                peek(&member.entry->least), order, wing->measure, field_after(order, passes - 1));
    team_give_order(launch, member);
}
