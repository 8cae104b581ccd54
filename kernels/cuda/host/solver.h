/* The CUDA kernels as solvers. A kernel's variant is its Storage. */
#pragma once

#include "kernels/cuda/gpu.h"
#include "kernels/solver.h"

extern const SolverType cuda_solver;

/* Opens a solver whose GPU comes from `open_gpu`, which is gpu_open() except in tests. */
Solver *cuda_solver_open_with(Gpu *(*open_gpu)(int ordinal, const GpuOptions *options, Error *error),
                              const Kernel *kernel, const SolverOptions *options,
                              const SolverListener *listener, Error *error);
