/* The few things that CUDA C++ cannot say. The tests' emulator has a header of this name of its own. */
#pragma once

/* If `wanted` is not 0, sets `cell` to a quarter of `sum`. Written as a branch, which ptxas turns into
 * one predicated multiplication. From C++, or from a predicate in PTX, it makes a multiplication, two
 * selections and two moves, and the sweep takes 1.6 times as long. */
__device__ __forceinline__ void quarter_if(unsigned wanted, double sum, double &cell) {
    asm volatile("{ .reg .pred skip; setp.eq.u32 skip, %2, 0; @skip bra DONE;"
                 "  mul.rn.f64 %0, %1, 0d3FD0000000000000; DONE: }"
                 : "+d"(cell)
                 : "d"(sum), "r"(wanted));
}

/* Hides that a word stays the same, lest all that follows from it be hoisted into scarce registers. */
__device__ __forceinline__ void forget(unsigned &word) {
    asm volatile("" : "+r"(word));
}

/* A barrier that warps may halo depth by different paths, which __syncthreads() does not allow. */
__device__ __forceinline__ void sync_warps(int threads) {
    asm volatile("barrier.sync 1, %0;" : : "r"(threads) : "memory");
}

__device__ __forceinline__ void *dynamic_shared_memory() {
    extern __shared__ double2 memory[];
    return memory;
}
