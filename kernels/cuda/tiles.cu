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

/* Makes `steps` steps, of which the last takes the measure if asked to. Returns the tile's share of it. */
template <bool LEAN>
__device__ __forceinline__ uint64_t make_steps(Patch<LEAN> &patch, int steps, bool measured,
                                               const Settings &settings) {
    patch.begin();
    Sweep sweep;
#pragma unroll 1
    for (int left = steps - measured; left > 0; left--)
        patch.step(sweep);
    if (!measured)
        return 0;
    if (settings.stop == STOP_CHANGE) {
        WatchedSweep watched = {0};
        patch.step(watched);
        return change_bits(watched.largest_change);
    }
    ResidualSum residual = {settings.tol, 0};
    patch.step(residual);
    return residual.total;
}

/* Makes this member's share of a leg, and returns the count of its passes. */
template <bool LEAN>
__device__ __forceinline__ int make_leg(const Launch &launch, const Member &member, Order order) {
    Wing *wing = member.wing;
    const int32_t patches = wing->patches, reach = wing->reach;
    const bool resident = order.members == patches;
    Patch<LEAN> patch = {};
    Slot slot = {};
    int pass = 0;
    /* Summing the residual is one more step, which changes nothing. */
    for (int left = order.sweeps + (order.measured && launch.settings.stop == STOP_RESIDUAL);;
         left -= reach) {
        const bool last = left <= reach, kept = resident && pass > 0;
        const double *source =
            entry_field(member.entry, pass > 0 ? field_after(order, pass - 1) : order.field);
        double *target = entry_field(member.entry, field_after(order, pass));
        for (int32_t number = member.rank; number < patches; number += order.members) {
            if (!kept) {
                slot = slot_of(member.entry, wing, number);
                patch.mask[0] = (unsigned)slot.mask;
                patch.mask[1] = (unsigned)(slot.mask >> 32);
                patch.up = slot.up;
                patch.down = slot.down;
            }
            patch.threads = (__syncthreads_count(slot.role != ROLE_IDLE) + WARP - 1) / WARP * WARP;
            if ((int)threadIdx.x >= patch.threads)
                continue;
            if (kept ? slot.role == ROLE_GHOST : slot.role != ROLE_IDLE)
                patch.load(source, slot.tile);
            const uint64_t share =
                make_steps(patch, last ? left : reach, last && order.measured, launch.settings);
            if (resident && !last ? slot.role == ROLE_RIM : slot.role >= ROLE_RIM)
                patch.store(target, slot.tile);
            if (last && order.measured)
                measure_add(launch.settings.stop, slot.role >= ROLE_RIM ? share : 0, &wing->sum,
                            &wing->measure);
        }
        __syncthreads();
        pass++;
        if (last)
            return pass;
        if (threadIdx.x == 0) /* the others wait at the next pass's count */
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
            const int passes = make_leg<LEAN>(launch, member, order);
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
    const cudaError_t status = preload(variant.kernel, variant.shared_bytes);
    return status != cudaSuccess ? status : preload(tally_tiles);
}

/* As a rule the first round finds the sweep at which to stop, and the second brings every wing there. */
cudaError_t solve(cudaStream_t stream, Launch launch, Limits limits, uint32_t *rounds) {
    const Variant variant = variant_for(limits);
    *rounds = launch.settings.stop == STOP_FIXED ? 1 : 2;
    cudaError_t status = cudaSuccess;
    for (; launch.round != *rounds && status == cudaSuccess; launch.round++)
        status = enqueue(stream, variant.kernel, fewer(launch.seats, limits.blocks), PATCH_TILES,
                         variant.shared_bytes, launch);
    return status;
}

cudaError_t reduce(cudaStream_t stream, const Launch &launch) {
    return enqueue(stream, tally_tiles, launch.seats, PATCH_TILES, 0, launch);
}

} // namespace

Engine tiles_engine() {
    return {sizeof(Edges), prepare, solve, reduce};
}
