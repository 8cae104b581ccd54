/* The GPUs that this process can see. Asking creates no CUDA context, so it is safe beside another
 * process that holds a GPU in exclusive mode. */
#pragma once

#include <stdint.h>

#include "common/error.h"

enum { GPU_LIMIT = 32 };

typedef struct {
    uint8_t uuid[16]; /* tells GPUs apart where each rank calls its own "0" */
    char name[96];
    int32_t major, minor; /* compute capability */
    uint64_t memory;      /* bytes */
} GpuInfo;

/* Lists them in the order of their ordinals, CUDA_VISIBLE_DEVICES respected, and returns the count.
 * With none that this build can use it returns 0, and `why` has the reason and the remedy. `present`
 * then tells a node that has unusable GPUs (an old driver, say) from one that has none. */
int gpus_find(GpuInfo gpus[GPU_LIMIT], bool *present, Error *why);

/* The CUDA runtime in this build and the architectures compiled in, or NULL without CUDA. */
const char *gpus_runtime(void);
