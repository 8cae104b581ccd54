/* What the files of cuda-tiles share. */
#pragma once

#include "kernels/cuda/launch.cuh"

/* A method's kernel for one round. */
struct RoundKernel {
    void (*kernel)(Launch);
    size_t shared_bytes;
    uint32_t rounds; /* that a launch should make */
};

/* `lean` is for a GPU whose shared memory holds only one set of edges. */
RoundKernel jacobi_rounds(const SolverSettings &settings, bool lean);
RoundKernel leap_rounds(const SolverSettings &settings, bool lean);
RoundKernel steady_rounds();
