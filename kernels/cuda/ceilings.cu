/* The most that a GPU can do: float64 arithmetic, and reading shared and device memory. */
#include "kernels/cuda/launch.cuh"

namespace {

constexpr int THREADS = 256, BLOCKS_EACH = 4; /* for a multiprocessor */
constexpr int CHAINS = 8, STEPS = 4096, SHARED_WORDS = 2 * CHAINS * THREADS;

/* Each kernel stores its result under a condition that the compiler cannot know to be false. */
__global__ void __launch_bounds__(THREADS) add_and_multiply(double *sink, double factor) {
    double values[CHAINS], total = 0;
    for (int k = 0; k < CHAINS; k++)
        values[k] = threadIdx.x + k;
#pragma unroll 8
    for (int step = 0; step < STEPS; step++)
        for (double &value : values)
            value = (value + factor) * factor;
    for (const double value : values)
        total += value;
    if (total < 0)
        *sink = total;
}

__global__ void __launch_bounds__(THREADS) read_shared(double *sink) {
    __shared__ unsigned long long words[SHARED_WORDS];
    for (unsigned at = threadIdx.x; at < SHARED_WORDS; at += THREADS)
        words[at] = at;
    __syncthreads();
    const volatile unsigned long long *first = words + threadIdx.x;
    unsigned long long bits = 0;
    for (int step = 0; step < STEPS; step++)
        for (int k = 0; k < CHAINS; k++)
            bits |= first[(step % 2 * CHAINS + k) * THREADS];
    if (bits >= SHARED_WORDS)
        *sink = (double)bits;
}

/* The quickest of three, or NaN. */
template <class Work>
double seconds_for(Work work) {
    cudaEvent_t begun = nullptr, ended = nullptr;
    float best = NAN, milliseconds;
    if (cudaEventCreate(&begun) == cudaSuccess && cudaEventCreate(&ended) == cudaSuccess)
        for (int k = 0; k < 3; k++)
            if (cudaEventRecord(begun, nullptr) == cudaSuccess && work() == cudaSuccess &&
                cudaEventRecord(ended, nullptr) == cudaSuccess &&
                cudaEventSynchronize(ended) == cudaSuccess &&
                cudaEventElapsedTime(&milliseconds, begun, ended) == cudaSuccess)
                best = fminf(best, milliseconds);
    for (const cudaEvent_t event : {begun, ended})
        if (event)
            cudaEventDestroy(event);
    return best / 1e3;
}

} // namespace

Ceilings measure_ceilings(GpuLimits limits) {
    const size_t half = (size_t)limits.blocks << 22; /* many times any GPU's L2 cache */
    const int blocks = BLOCKS_EACH * limits.blocks;
    const double operations = (double)blocks * THREADS * STEPS * CHAINS;
    void *memory = nullptr;
    if (cudaMalloc(&memory, 2 * half) != cudaSuccess)
        return {NAN, NAN, NAN};
    double *sink = static_cast<double *>(memory);
    cudaMemset(memory, 1, 2 * half);
    const Ceilings ceilings = {2 * operations / seconds_for([&] {
                                   return enqueue(nullptr, add_and_multiply, blocks, THREADS, 0, sink, 0.3);
                               }),
                               sizeof(double) * operations / seconds_for([&] {
                                   return enqueue(nullptr, read_shared, blocks, THREADS, 0, sink);
                               }),
                               2.0 * half / seconds_for([&] {
                                   return cudaMemcpyAsync(static_cast<char *>(memory) + half, memory, half,
                                                          cudaMemcpyDeviceToDevice, nullptr);
                               })};
    cudaFree(memory);
    return ceilings;
}
