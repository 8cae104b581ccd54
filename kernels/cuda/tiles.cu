/* cuda-tiles: resident blocks take seats from a queue, and keep their rooms on the chip while they sweep.
 *
 * A wing of one patch makes a whole leg in one pass. A room that is cut over several patches has a
 * border of ghost tiles in each, which the sweeps spoil from the outside at a cell a sweep. So a pass is
 * as many sweeps as the border is deep, and between passes the team trades fresh copies through global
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

__device__ Slot slot_of(const Entry *entry, const Wing *wing, int32_t patch) {
    const Slot *slots = reinterpret_cast<const Slot *>(entry->memory + entry->shape.slots_at);
    return slots[(size_t)(wing->first_patch + patch) * PATCH_TILES + threadIdx.x];
}

/* One stay of a patch on the chip: some steps of a leg, in passes of the wing's reach. */
struct Stay {
    const Entry *entry;
    Wing *wing;
    Order order;
    int pass, steps; /* the first of its passes, and the steps in all */
    StopRule rule;   /* whose measure its last step takes; the fixed rule has none */
    double tol;
};

/* Stores the rim, waits for the team, and renews the ghosts. */
template <class AnyPatch>
__device__ __forceinline__ void trade(AnyPatch &patch, const Stay &stay, Slot slot, int pass) {
    double *field = entry_field(stay.entry, field_after(stay.order, pass));
    if (slot.role == ROLE_RIM)
        patch.store(field, slot.tile);
    sync_warps(PATCH_TILES);
    if (threadIdx.x == 0)
        team_end_pass(stay.wing, stay.order, pass + 1);
    sync_warps(PATCH_TILES);
    if (slot.role == ROLE_GHOST)
        patch.load(field, slot.tile);
}

template <class AnyPatch>
__device__ __forceinline__ uint64_t take_measure(AnyPatch &patch, const Stay &stay) {
    if (stay.rule == STOP_CHANGE) {
        WatchedSweep watched = {0};
        patch.step(watched);
        return change_bits(watched.largest_change);
    }
    ResidualSum residual = {stay.tol, 0};
    patch.step(residual);
    return residual.total;
}

/* The cells live only in here: if they outlive it, or it is not inlined,
 * ptxas orders the sweep so badly that it takes half as long again. Time any change to it. */
template <class AnyPatch>
__device__ __forceinline__ void make_stay(const Stay &stay, Slot slot) {
    AnyPatch patch(slot);
    int pass = stay.pass;
    patch.load(entry_field(stay.entry, pass > 0 ? field_after(stay.order, pass - 1) : stay.order.field),
               slot.tile);
    for (int left = stay.steps;; left -= stay.wing->reach) {
        const bool last = left <= stay.wing->reach;
        Sweep sweep;
        patch.begin();
#pragma unroll 1
        for (int sweeps = last ? left - (stay.rule != STOP_FIXED) : stay.wing->reach; sweeps > 0; sweeps--)
            patch.step(sweep);
        if (last)
            break;
        trade(patch, stay, slot, pass++);
    }
    const uint64_t share = stay.rule == STOP_FIXED ? 0 : take_measure(patch, stay);
    if (slot.role >= ROLE_RIM)
        patch.store(entry_field(stay.entry, field_after(stay.order, pass)), slot.tile);
    if (stay.rule != STOP_FIXED)
        measure_add(stay.rule, slot.role >= ROLE_RIM ? share : 0, &stay.wing->sum, &stay.wing->measure);
}

/* Makes this member's share of a leg, and returns the count of its passes. */
template <bool LEAN>
__device__ int make_leg(const Settings &settings, const Member &member, Order order) {
    Wing *wing = member.wing;
    /* Summing the residual is one more step, which changes nothing. */
    const int steps = order.sweeps + (order.measured && settings.stop == STOP_RESIDUAL);
    const int steps_a_stay = order.members == wing->patches ? steps : wing->reach;
    for (int pass = 0, left = steps;; left -= steps_a_stay) {
        const bool last = left <= steps_a_stay;
        const Stay stay = {member.entry,
                           wing,
                           order,
                           pass,
                           fewer(left, steps_a_stay),
                           last && order.measured ? settings.stop : STOP_FIXED,
                           settings.tol};
        for (int32_t number = member.rank; number < wing->patches; number += order.members) {
            const Slot slot = slot_of(member.entry, wing, number);
            const int tiles = __syncthreads_count(slot.role != ROLE_IDLE);
            if (LEAN || (int)threadIdx.x / WARP * WARP < tiles)
                make_stay<Patch<LEAN>>(stay, slot);
            else
                make_stay<IdlePatch>(stay, slot);
        }
        __syncthreads();
        if (last)
            return (steps - 1) / wing->reach + 1;
        pass++;
        if (threadIdx.x == 0) /* the others wait at the next count of tiles */
            team_end_pass(wing, order, pass);
    }
}

template <bool LEAN>
__global__ void __launch_bounds__(PATCH_TILES, 1) sweep_tiles(const Launch launch) {
    const bool leader = threadIdx.x == 0;
    for (;;) {
        const Member member = broadcast(leader ? team_join(launch) : Member{});
        if (!member.wing)
            return;
        for (Order order = {};;) {
            order = broadcast(leader ? team_await_order(launch, member, order) : order);
            if (order.sweeps == 0)
                break;
            const int passes = make_leg<LEAN>(launch.settings, member, order);
            if (leader)
                team_end_leg(launch, member, order, passes);
        }
    }
}

/* A block for each seat. */
__global__ void __launch_bounds__(PATCH_TILES) tally_tiles(const Launch launch) {
    __shared__ uint32_t shared_bins[HISTOGRAM_BINS];
    Entry *entry = entry_of_seat(launch, (int32_t)blockIdx.x);
    if (!entry->finished)
        return;
    const int32_t *wing_of_seat = reinterpret_cast<const int32_t *>(entry->memory + entry->shape.seats_at);
    const int32_t seat = (int32_t)blockIdx.x - entry->first_seat;
    const Wing *wing = entry_wings(entry) + wing_of_seat[seat];
    const double *field = entry_field(entry, wing->progress.field), scale = entry->shape.scale;
    double *kept = launch.keep_fields && wing->progress.field != 0 ? entry_field(entry, 0) : nullptr;
    BlockBins bins(shared_bins);
    TallySums sums = {};
    /* A wing's seats are consecutive, so their remainders are all different. */
    for (int32_t number = seat % wing->seats; number < wing->patches; number += wing->seats) {
        const Slot slot = slot_of(entry, wing, number);
#pragma unroll 8
        for (int cell = 0; cell < TILE * TILE; cell++) {
            if (slot.role < ROLE_RIM || !(slot.mask >> cell & 1))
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

Variant variant_for(Limits limits) {
    if (limits.shared_bytes >= 2 * sizeof(Edges))
        return {sweep_tiles<false>, 2 * sizeof(Edges)};
    return {sweep_tiles<true>, sizeof(Edges)};
}

cudaError_t prepare(Limits limits) {
    const Variant variant = variant_for(limits);
    TRY(preload(variant.kernel, variant.shared_bytes));
    return preload(tally_tiles);
}

/* As a rule the first round finds the sweep at which to stop, and the second brings every wing there. */
cudaError_t solve(cudaStream_t stream, Launch launch, Limits limits, uint32_t *rounds) {
    const Variant variant = variant_for(limits);
    *rounds = launch.settings.stop == STOP_FIXED ? 1 : 2;
    const int blocks = fewer(launch.seats, limits.blocks);
    for (; launch.round != *rounds; launch.round++)
        TRY(enqueue(stream, variant.kernel, blocks, PATCH_TILES, variant.shared_bytes, launch));
    return cudaSuccess;
}

cudaError_t reduce(cudaStream_t stream, const Launch &launch) {
    return enqueue(stream, tally_tiles, launch.seats, PATCH_TILES, 0, launch);
}

} // namespace

Engine tiles_engine() {
    return {sizeof(Edges), prepare, solve, reduce};
}
