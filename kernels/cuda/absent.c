/* What stands in for the CUDA files in a build without nvcc. */
#include "kernels/cuda/gpu.h"
#include "kernels/gpus.h"

#ifndef HEATFARM_CUDA

#include <stddef.h>
#include <unistd.h>

#define NO_CUDA "this build has no CUDA. Put nvcc on the path (module load cuda) and run make again."

int gpus_find(GpuInfo gpus[GPU_LIMIT], bool *present, Error *why) {
    (void)gpus;
    *present = access("/dev/nvidiactl", F_OK) == 0;
    error_set(why, NO_CUDA);
    return 0;
}

const char *gpus_runtime(void) {
    return NULL;
}

Gpu *gpu_open(int ordinal, const GpuOptions *options, Error *error) {
    (void)ordinal, (void)options;
    error_set(error, NO_CUDA);
    return NULL;
}

#endif
