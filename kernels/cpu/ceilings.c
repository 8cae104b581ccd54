/* Each figure is the best of many short trials, so that a busy machine does not lower it. */
#include "kernels/cpu/ceilings.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "common/clock.h"

static const double PROBE_SECONDS = 0.03;

enum {
    ARITHMETIC_ROUNDS = 50000,
    CACHED_BYTES = 192 << 10,  /* beyond any first-level cache, and within any second */
    UNCACHED_BYTES = 64 << 20, /* beyond one core's share of the third, and within a worker's allowance */
    TRIAL_BYTES = 8 << 20,
};

static double measure_flops(const CpuKernel *kernel) {
    double best = 0;
    for (double start = clock_now(), end = start + PROBE_SECONDS; start < end;) {
        const double operations = kernel->probe_arithmetic(ARITHMETIC_ROUNDS), now = clock_now();
        best = fmax(best, operations / (now - start));
        start = now;
    }
    return best;
}

static double measure_bandwidth(const CpuKernel *kernel, size_t bytes) {
    /* Not from malloc, which might keep the pages, so that they would count in the memory of a later run. */
    double *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NAN;
    memset(data, 1, bytes); /* untouched pages would all be one page of zeros */
    const size_t readings = (TRIAL_BYTES + bytes - 1) / bytes;
    double best = 0;
    for (double start = clock_now(), end = start + PROBE_SECONDS; start < end;) {
        for (size_t reading = 0; reading < readings; reading++)
            kernel->probe_memory(data, bytes / sizeof *data);
        const double now = clock_now();
        best = fmax(best, (double)(readings * bytes) / (now - start));
        start = now;
    }
    munmap(data, bytes);
    return best;
}

Ceilings ceilings_measure(const CpuKernel *kernel) {
    return (Ceilings){measure_flops(kernel), measure_bandwidth(kernel, CACHED_BYTES),
                      measure_bandwidth(kernel, UNCACHED_BYTES)};
}
