/* A block's share of a tally. Real temperatures crowd into a few bins, the worst case for atomics on
 * global memory. So a thread counts runs of one bin in a register, the block keeps its bins in shared
 * memory, and only its totals go to the building's tally. */
#pragma once

#include "kernels/cuda/launch.cuh"

/* Every thread of the block makes one, with the same `bins` in shared memory, and later calls finish(). */
class BlockBins {
  public:
    __device__ explicit BlockBins(uint32_t *bins) : bins(bins) {
        for (unsigned bin = threadIdx.x; bin < HISTOGRAM_BINS; bin += blockDim.x)
            bins[bin] = 0;
        __syncthreads();
    }

    __device__ void add(double value) {
        const int bin = tally_bin(value);
        if (bin != run_bin)
            end_run();
        run_bin = bin;
        run++;
    }

    __device__ void finish(uint32_t *counts) {
        end_run();
        __syncthreads();
        for (unsigned bin = threadIdx.x; bin < HISTOGRAM_BINS; bin += blockDim.x)
            if (bins[bin] > 0)
                atomicAdd(&counts[bin], bins[bin]);
    }

  private:
    __device__ void end_run() {
        if (run > 0)
            atomicAdd(&bins[run_bin], run);
        run = 0;
    }

    uint32_t *bins, run = 0;
    int run_bin = 0;
};

__device__ inline void add_warp_total(uint64_t *total, unsigned long long share) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        share += __shfl_xor_sync(~0U, share, distance);
    if (threadIdx.x % WARP == 0 && share > 0)
        atomicAdd(reinterpret_cast<unsigned long long *>(total), share);
}

/* Every thread of the warp calls this, with its own sums. */
__device__ inline void add_warp_sums(TallySums *total, const TallySums &sums) {
    for (size_t k = 0; k < COUNT_OF(sums.sum); k++)
        add_warp_total(&total->sum[k], sums.sum[k]);
    for (size_t k = 0; k < COUNT_OF(sums.squares); k++)
        add_warp_total(&total->squares[k], sums.squares[k]);
    add_warp_total(&total->above, sums.above);
    add_warp_total(&total->below, sums.below);
}
