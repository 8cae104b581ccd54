/* cuda-simple, the baseline: one launch per sweep, over whole grids in global memory. The stop rule is kept
 * on the GPU, so the host enqueues many sweeps at once; those that a building does not need do nothing. */
#include "kernels/cuda/bins.cuh"

namespace {

constexpr int THREADS = 256, BLOCKS_PER_SLOT = 8;

/* One thread's cells of a building's grid, as it is after so many sweeps. */
struct GridView {
    BatchEntry *entry;
    const uint8_t *interior;
    int32_t rows, cols, first, stride;

    __device__ explicit GridView(const Launch &launch) {
        entry = entry_of_block_slot(launch, (int32_t)(blockIdx.x / BLOCKS_PER_SLOT));
        interior = reinterpret_cast<const uint8_t *>(entry->memory);
        rows = entry->shape.rows;
        cols = entry->shape.cols;
        first = ((int32_t)blockIdx.x - entry->first_block_slot * BLOCKS_PER_SLOT) * THREADS +
                (int32_t)threadIdx.x;
        stride = entry->shape.block_slots * BLOCKS_PER_SLOT * THREADS;
    }

    __device__ double *after(int32_t sweeps) const {
        return entry_field(entry, sweeps % 2);
    }

    __device__ double neighbours(const double *field, int32_t at) const {
        const int32_t row = at / cols, col = at % cols;
        const double left = col > 0 ? field[at - 1] : 0, right = col + 1 < cols ? field[at + 1] : 0;
        const double up = row > 0 ? field[at - cols] : 0, down = row + 1 < rows ? field[at + cols] : 0;
        return ((left + right) + up) + down;
    }
};

/* The sweep that comes `ahead` after those that the entry has counted. */
__global__ void __launch_bounds__(THREADS) sweep_grids(const Launch launch, int32_t ahead) {
    const GridView grid(launch);
    BatchEntry *entry = grid.entry;
    if (entry->finished || ahead >= entry->least - entry->sweeps)
        return;
    const int32_t done = entry->sweeps + ahead;
    const double *now = grid.after(done);
    double *next = grid.after(done + 1);
    bool unsettled = false;
    for (int32_t at = grid.first; at < grid.rows * grid.cols; at += grid.stride)
        if (grid.interior[at]) {
            next[at] = 0.25 * grid.neighbours(now, at);
            unsettled |= !stop_holds(&launch.settings, change_bits(fabs(next[at] - now[at])));
        } else if (done == 0) {
            next[at] = now[at];
        }
    if (launch.settings.stop != STOP_CHANGE || __syncthreads_count(unsettled) == 0 || threadIdx.x != 0)
        return;
    if (done + 1 < launch.settings.max_sweeps)
        atomicMax(&entry->least, done + 2);
    else
        atomicMax(&entry->measure, change_bits(INFINITY));
}

/* For the buildings that have come to a test within the last `sweeps` sweeps. */
__global__ void __launch_bounds__(THREADS) sum_residuals(const Launch launch, int32_t sweeps) {
    const GridView grid(launch);
    BatchEntry *entry = grid.entry;
    if (entry->finished || sweeps < entry->least - entry->sweeps)
        return;
    const double *now = grid.after(entry->least);
    uint64_t total = 0;
    for (int32_t at = grid.first; at < grid.rows * grid.cols; at += grid.stride)
        if (grid.interior[at])
            total =
                residual_add(total, residual_term(grid.neighbours(now, at), now[at], launch.settings.tol));
    measure_add(STOP_RESIDUAL, total, &entry->sum, &entry->measure);
}

/* Counts the last `sweeps` sweeps as far as they were made, and judges the buildings that can stop. */
__global__ void judge_grids(const Launch launch, int32_t sweeps) {
    const int32_t place = (int32_t)(blockIdx.x * blockDim.x + threadIdx.x);
    if (place >= launch.count || launch.entries[place].finished)
        return;
    BatchEntry *entry = launch.entries + place;
    const SolverSettings *settings = &launch.settings;
    entry->sweeps += fewer(entry->least - entry->sweeps, sweeps);
    entry->updates = entry->sweeps * entry->shape.cells;
    if (entry->sweeps < entry->least)
        return;
    entry->held =
        entry->sweeps > 0 && stop_is_tested(settings, entry->sweeps) && stop_holds(settings, entry->measure);
    entry->finished = entry->held || entry->sweeps == settings->max_sweeps;
    entry->least = stop_next(settings, entry->sweeps);
    entry->sum = entry->measure = 0;
}

__global__ void __launch_bounds__(THREADS) tally_grids(const Launch launch) {
    __shared__ uint32_t shared_bins[HISTOGRAM_BINS];
    const GridView grid(launch);
    BatchEntry *entry = grid.entry;
    if (!entry->finished)
        return;
    const double *field = grid.after(entry->sweeps);
    BlockBins bins(shared_bins);
    TallySums sums = {};
    for (int32_t at = grid.first; at < grid.rows * grid.cols; at += grid.stride)
        if (grid.interior[at]) {
            tally_sums_add(&sums, field[at], entry->shape.scale);
            bins.add(field[at]);
            if (entry->keeps_field)
                grid.after(0)[at] = field[at];
        }
    bins.finish(entry->tally.counts);
    add_warp_sums(&entry->tally.sums, sums);
}

cudaError_t prepare(const SolverSettings &, GpuLimits) {
    TRY(preload(sweep_grids));
    TRY(preload(sum_residuals));
    TRY(preload(judge_grids));
    return preload(tally_grids);
}

/* A round is some sweeps and their judgment. There are few enough in all for cancelling not to wait. */
cudaError_t solve(cudaStream_t stream, Launch launch, GpuLimits limits, uint32_t *rounds) {
    constexpr int32_t MOST_SWEEPS = 250, EFFORT = 1024;
    const SolverSettings &settings = launch.settings;
    const bool residual = settings.stop == STOP_RESIDUAL;
    const int32_t total = fewer(1 + (int64_t)EFFORT * limits.blocks / launch.block_slots, MOST_SWEEPS);
    const int32_t sweeps = fewer(residual ? settings.check_every : total, total);
    const int blocks = launch.block_slots * BLOCKS_PER_SLOT, judges = (launch.count + THREADS - 1) / THREADS;
    *rounds = (uint32_t)(total / sweeps);
    TRY(enqueue(stream, judge_grids, judges, THREADS, 0, launch, 0)); /* starts the new buildings */
    for (uint32_t round = 0; round < *rounds; round++) {
        for (int32_t ahead = 0; ahead < fewer(sweeps, settings.max_sweeps); ahead++)
            TRY(enqueue(stream, sweep_grids, blocks, THREADS, 0, launch, ahead));
        if (residual)
            TRY(enqueue(stream, sum_residuals, blocks, THREADS, 0, launch, sweeps));
        TRY(enqueue(stream, judge_grids, judges, THREADS, 0, launch, sweeps));
    }
    return cudaSuccess;
}

cudaError_t reduce(cudaStream_t stream, const Launch &launch) {
    return enqueue(stream, tally_grids, launch.block_slots * BLOCKS_PER_SLOT, THREADS, 0, launch);
}

} // namespace

CudaKernel simple_kernel() {
    return {0, prepare, solve, reduce};
}
