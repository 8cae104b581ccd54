/* How the blocks that work on a group keep in step. One thread of each block makes these calls.
 *
 * Blocks join as they come free, and a chunk is shared among those that had joined when it was ordered.
 * So a block only ever waits for blocks that are running, and no mix of launches, and no GPU too small
 * for the group, can deadlock. The last member to finish a chunk records it and orders the next.
 *
 * The method decides what the chunks are. It has these static members:
 *
 *   plan(launch, member, longest, &order)    sets the next chunk's steps, at most `longest`; 0 ends the round
 *   record(launch, member, order, passes)    takes note of a chunk that all members have made
 *   judge(launch, entry)                     ends the building's round, once every group has ended its own
 *   ROUND_EFFORT                             steps after which a group pauses until the next round
 *
 * That pause keeps one long building from holding back the rest of its batch. */
#pragma once

#include "kernels/cuda/launch.cuh"

struct Member {
    BatchEntry *entry;
    SubdomainGroup *group;
    int32_t rank; /* in the order of joining */
};

template <class Word>
__device__ inline Word peek(const Word *word) {
    return *static_cast<const volatile Word *>(word);
}

__device__ inline uint8_t team_round(const Launch &launch, const Member &member) {
    return (uint8_t)(member.entry->rounds + launch.round + 1);
}

/* Every block slot is taken once in every round. */
__device__ inline uint32_t team_earlier_block_slots(const Launch &launch, const Member &member) {
    return (member.entry->rounds + launch.round) * (uint32_t)member.group->block_slots;
}

__device__ inline int32_t team_size(const Launch &launch, const Member &member) {
    return (int32_t)(peek(&member.group->joined) - team_earlier_block_slots(launch, member));
}

/* Chunks are short while more members may come, and never so long that cancelling has to wait. */
__device__ inline int32_t team_longest_chunk(const SubdomainGroup *group, int32_t members, int32_t turns) {
    constexpr int32_t SHORT_CHUNK = 16, CHUNK_EFFORT = 4096;
    const int32_t longest = fewer(CHUNK_EFFORT / turns, LONGEST_CHUNK);
    return members < group->block_slots || longest < SHORT_CHUNK ? SHORT_CHUNK : longest;
}

/* Orders the next chunk, or ends the team's round. The last group to do so ends the building's round. */
template <class AnyMethod>
__device__ void team_give_order(const Launch &launch, const Member &member) {
    BatchEntry *entry = member.entry;
    SubdomainGroup *group = member.group;
    const bool pause = *launch.current_epoch != launch.epoch || group->effort >= AnyMethod::ROUND_EFFORT;
    const int32_t members = team_size(launch, member), turns = (group->patches + members - 1) / members;
    ChunkOrder order = {};
    order.members = (uint16_t)members;
    order.round = team_round(launch, member);
    order.serial = (uint8_t)(group->order.serial + 1);
    AnyMethod::plan(launch, member, pause ? 0 : team_longest_chunk(group, members, turns), &order);
    group->effort = order.steps > 0 ? group->effort + (uint32_t)(order.steps * turns) : 0;
    group->arrived = 0;
    group->sum = group->measure = 0;
    unsigned long long word;
    memcpy(&word, &order, sizeof word);
    __threadfence();
    atomicExch(reinterpret_cast<unsigned long long *>(&group->order), word);

    const uint32_t last_group = (uint32_t)entry->shape.groups - 1;
    if (order.steps == 0 && atomicInc(&entry->groups_done, last_group) == last_group) {
        __threadfence();
        AnyMethod::judge(launch, entry);
    }
}

/* Takes the next block slot in the launch's queue. With none left, the member has no group. */
template <class AnyMethod>
__device__ Member team_join(const Launch &launch) {
    /* Each block draws one ticket too many, and the very last puts the counter back to 0. */
    const int32_t block_slot =
        (int32_t)atomicInc(launch.ticket, (uint32_t)launch.block_slots + gridDim.x - 1);
    if (block_slot >= launch.block_slots)
        return {};
    BatchEntry *entry = entry_of_block_slot(launch, block_slot);
    Member member = {entry, group_of_block_slot(entry, block_slot - entry->first_block_slot), 0};
    member.rank = (int32_t)(atomicAdd(&member.group->joined, 1U) - team_earlier_block_slots(launch, member));
    if (member.rank > 0)
        return member;
    /* The first waits for others, but no longer than those present would take over a short chunk. */
    constexpr int MICROSECONDS_PER_PATCH = 8;
    for (int32_t waited = 0, members = 1; members < member.group->block_slots &&
                                          waited < member.group->patches / members * MICROSECONDS_PER_PATCH;
         waited++, members = team_size(launch, member))
        __nanosleep(1000);
    team_give_order<AnyMethod>(launch, member);
    return member;
}

/* Waits for an order that includes this member and is not the one `done`, which is zeros at first. */
__device__ inline ChunkOrder team_await_order(const Launch &launch, const Member &member, ChunkOrder done) {
    const uint8_t round = team_round(launch, member);
    for (ChunkOrder order;; __nanosleep(20)) {
        const unsigned long long word = peek(reinterpret_cast<unsigned long long *>(&member.group->order));
        memcpy(&order, &word, sizeof order);
        const bool fresh = order.round == round && (done.steps == 0 || order.serial != done.serial);
        if (fresh && (order.steps == 0 || member.rank < order.members)) {
            __threadfence();
            return order;
        }
    }
}

/* Returns once every member has stored its results of the chunk's first `passes` passes. */
__device__ inline void team_end_pass(SubdomainGroup *group, ChunkOrder order, int passes) {
    __threadfence();
    for (uint32_t arrived = atomicAdd(&group->arrived, 1U) + 1; arrived < (uint32_t)(passes * order.members);
         arrived = peek(&group->arrived))
        __nanosleep(20);
    __threadfence();
}

template <class AnyMethod>
__device__ void team_end_chunk(const Launch &launch, const Member &member, ChunkOrder order, int passes) {
    SubdomainGroup *group = member.group;
    __threadfence();
    if (atomicAdd(&group->arrived, 1U) + 1 < (uint32_t)(passes * order.members))
        return;
    __threadfence();
    AnyMethod::record(launch, member, order, passes);
    team_give_order<AnyMethod>(launch, member);
}
