/* cuda-tiles: resident blocks take block slots from a queue, and keep their rooms on the chip while they
 * sweep.
 *
 * A group of one patch makes a whole chunk in one pass. A room that is cut over several patches has a
 * border of ghost tiles in each, which the sweeps spoil from the outside at one cell per sweep. So a pass is
 * as many sweeps as the border is deep, and between passes the team exchanges fresh copies through global
 * memory. If there are fewer blocks than patches, each loads and stores its patches in turn. */
#include "kernels/cuda/bins.cuh"
#include "kernels/cuda/patch.cuh"
#include "kernels/cuda/team.cuh"

namespace {

/* Thread 0's value, in every thread. It borrows the edges, so it must not come between two steps. */
template <class Value>
__device__ Value broadcast(const Value &value) {
    __syncthreads();
    if (threadIdx.x == 0)
        memcpy(dynamic_shared_memory(), &value, sizeof value);
    __syncthreads();
    Value copy;
    memcpy(&copy, dynamic_shared_memory(), sizeof copy);
    return copy;
}

__device__ ThreadSlot slot_of(const BatchEntry *entry, const SubdomainGroup *group, int32_t patch) {
    const ThreadSlot *slots = reinterpret_cast<const ThreadSlot *>(entry->memory + entry->shape.slots_at);
    return slots[(size_t)(group->first_patch + patch) * PATCH_TILES + threadIdx.x];
}

/* One residency of a patch on the chip: some steps of a chunk, in passes of the group's halo depth. */
struct Residency {
    const BatchEntry *entry;
    SubdomainGroup *group;
    ChunkOrder order;
    int pass, steps; /* the first of its passes, and the steps in all */
    StopRule rule;   /* whose measure its last step takes; the fixed rule has none */
    double tol;
};

/* Stores the boundary, waits for the team, and renews the ghosts. */
template <class AnyPatch>
__device__ __forceinline__ void exchange_halos(AnyPatch &patch, const Residency &residency, ThreadSlot slot,
                                               int pass) {
    double *field = entry_field(residency.entry, field_after(residency.order, pass));
    if (slot.role == ROLE_BOUNDARY)
        patch.store(field, slot.tile);
    sync_warps(PATCH_TILES);
    if (threadIdx.x == 0)
        team_end_pass(residency.group, residency.order, pass + 1);
    sync_warps(PATCH_TILES);
    if (slot.role == ROLE_GHOST)
        patch.load(field, slot.tile);
}

template <class AnyPatch>
__device__ __forceinline__ uint64_t take_measure(AnyPatch &patch, const Residency &residency) {
    if (residency.rule == STOP_CHANGE) {
        WatchedSweep watched = {0};
        patch.step(watched);
        return change_bits(watched.largest_change);
    }
    ResidualSum residual = {residency.tol, 0};
    patch.step(residual);
    return residual.total;
}

/* The cells live only in here: if they outlive it, or it is not inlined,
 * ptxas orders the sweep so badly that it takes half as long again. Time any change to it. */
template <class AnyPatch>
__device__ __forceinline__ void run_residency(const Residency &residency, ThreadSlot slot) {
    AnyPatch patch(slot);
    int pass = residency.pass;
    patch.load(entry_field(residency.entry,
                           pass > 0 ? field_after(residency.order, pass - 1) : residency.order.field),
               slot.tile);
    for (int left = residency.steps;; left -= residency.group->halo_depth) {
        const bool last = left <= residency.group->halo_depth;
        Sweep sweep;
        patch.begin();
#pragma unroll 1
        for (int sweeps = last ? left - (residency.rule != STOP_FIXED) : residency.group->halo_depth;
             sweeps > 0; sweeps--)
            patch.step(sweep);
        if (last)
            break;
        exchange_halos(patch, residency, slot, pass++);
    }
    const uint64_t share = residency.rule == STOP_FIXED ? 0 : take_measure(patch, residency);
    if (slot.role >= ROLE_BOUNDARY)
        patch.store(entry_field(residency.entry, field_after(residency.order, pass)), slot.tile);
    if (residency.rule != STOP_FIXED)
        measure_add(residency.rule, slot.role >= ROLE_BOUNDARY ? share : 0, &residency.group->sum,
                    &residency.group->measure);
}

/* Makes this member's share of a chunk, and returns the count of its passes. */
template <bool LEAN>
__device__ int make_chunk(const Settings &settings, const Member &member, ChunkOrder order) {
    SubdomainGroup *group = member.group;
    /* Summing the residual is one more step, which changes nothing. */
    const int steps = order.sweeps + (order.measured && settings.stop == STOP_RESIDUAL);
    const int steps_per_residency = order.members == group->patches ? steps : group->halo_depth;
    for (int pass = 0, left = steps;; left -= steps_per_residency) {
        const bool last = left <= steps_per_residency;
        const Residency residency = {member.entry,
                                     group,
                                     order,
                                     pass,
                                     fewer(left, steps_per_residency),
                                     last && order.measured ? settings.stop : STOP_FIXED,
                                     settings.tol};
        for (int32_t number = member.rank; number < group->patches; number += order.members) {
            const ThreadSlot slot = slot_of(member.entry, group, number);
            const int tiles = __syncthreads_count(slot.role != ROLE_IDLE);
            if (LEAN || (int)threadIdx.x / WARP * WARP < tiles)
                run_residency<Patch<LEAN>>(residency, slot);
            else
                run_residency<IdlePatch>(residency, slot);
        }
        __syncthreads();
        if (last)
            return (steps - 1) / group->halo_depth + 1;
        pass++;
        if (threadIdx.x == 0) /* the others wait at the next count of tiles */
            team_end_pass(group, order, pass);
    }
}

template <bool LEAN>
__global__ void __launch_bounds__(PATCH_TILES, 1) sweep_tiles(const Launch launch) {
    const bool leader = threadIdx.x == 0;
    for (;;) {
        const Member member = broadcast(leader ? team_join(launch) : Member{});
        if (!member.group)
            return;
        for (ChunkOrder order = {};;) {
            order = broadcast(leader ? team_await_order(launch, member, order) : order);
            if (order.sweeps == 0)
                break;
            const int passes = make_chunk<LEAN>(launch.settings, member, order);
            if (leader)
                team_end_chunk(launch, member, order, passes);
        }
    }
}

/* A block for each block slot. */
__global__ void __launch_bounds__(PATCH_TILES) tally_tiles(const Launch launch) {
    __shared__ uint32_t shared_bins[HISTOGRAM_BINS];
    BatchEntry *entry = entry_of_block_slot(launch, (int32_t)blockIdx.x);
    if (!entry->finished)
        return;
    const int32_t *group_of_block_slot =
        reinterpret_cast<const int32_t *>(entry->memory + entry->shape.block_slots_at);
    const int32_t block_slot = (int32_t)blockIdx.x - entry->first_block_slot;
    const SubdomainGroup *group = entry_groups(entry) + group_of_block_slot[block_slot];
    const double *field = entry_field(entry, group->state.field), scale = entry->shape.scale;
    double *kept = entry->keeps_field && group->state.field != 0 ? entry_field(entry, 0) : nullptr;
    BlockBins bins(shared_bins);
    TallySums sums = {};
    /* A group's block slots are consecutive, so their remainders are all different. */
    for (int32_t number = block_slot % group->block_slots; number < group->patches;
         number += group->block_slots) {
        const ThreadSlot slot = slot_of(entry, group, number);
#pragma unroll 8
        for (int cell = 0; cell < TILE * TILE; cell++) {
            if (slot.role < ROLE_BOUNDARY || !(slot.mask >> cell & 1))
                continue;
            const size_t at = tile_cell(slot.tile, cell / TILE, cell % TILE);
            const double value = field[at];
            tally_sums_add(&sums, value, scale);
            bins.add(value);
            if (kept)
                kept[at] = value;
        }
    }
    bins.finish(entry->tally.counts);
    add_warp_sums(&entry->tally.sums, sums);
}

struct Variant {
    void (*kernel)(Launch);
    size_t shared_bytes;
};

Variant variant_for(GpuLimits limits) {
    if (limits.shared_bytes >= 2 * sizeof(Edges))
        return {sweep_tiles<false>, 2 * sizeof(Edges)};
    return {sweep_tiles<true>, sizeof(Edges)};
}

cudaError_t prepare(GpuLimits limits) {
    const Variant variant = variant_for(limits);
    TRY(preload(variant.kernel, variant.shared_bytes));
    return preload(tally_tiles);
}

/* As a rule the first round finds the sweep at which to stop, and the second brings every group there. */
cudaError_t solve(cudaStream_t stream, Launch launch, GpuLimits limits, uint32_t *rounds) {
    const Variant variant = variant_for(limits);
    *rounds = launch.settings.stop == STOP_FIXED ? 1 : 2;
    const int blocks = fewer(launch.block_slots, limits.blocks);
    for (; launch.round != *rounds; launch.round++)
        TRY(enqueue(stream, variant.kernel, blocks, PATCH_TILES, variant.shared_bytes, launch));
    return cudaSuccess;
}

cudaError_t reduce(cudaStream_t stream, const Launch &launch) {
    return enqueue(stream, tally_tiles, launch.block_slots, PATCH_TILES, 0, launch);
}

} // namespace

CudaKernel tiles_kernel() {
    return {sizeof(Edges), prepare, solve, reduce};
}
