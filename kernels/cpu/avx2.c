/* Vectors of four doubles: AVX2 and FMA. */
#include "kernels/cpu/cpu_kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LANES = 4, TILE_ROWS = 4 };
typedef __m256d Vector;

/* a × 1 + b is rounded once, as a + b is. */
static inline Vector vector_spare_add(Vector a, Vector b) {
    return _mm256_fmadd_pd(a, _mm256_set1_pd(1), b);
}

static inline Vector vector_half_minus(Vector a, Vector b) {
    return _mm256_fmsub_pd(a, _mm256_set1_pd(0.5), b);
}

static inline Vector vector_before(Vector vector, const double *at) {
    (void)vector;
    return _mm256_loadu_pd(at - 2);
}

static inline Vector vector_after(Vector vector, const double *at) {
    (void)vector;
    return _mm256_loadu_pd(at + 2);
}

#include "kernels/cpu/stencil.h"

const CpuKernel avx2_kernel = STENCIL_KERNEL;
#endif
