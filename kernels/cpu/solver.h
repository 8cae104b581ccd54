/* The CPU's kernels as solvers. A kernel's variant is its CpuKernel, or NULL for the reference. */
#pragma once

#include "kernels/solver.h"

extern const SolverType cpu_solver;
