#include "kernels/trace.h"

/* NVTX is only headers, but some CUDA installations leave them out. */
#if defined(HEATFARM_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop() (void)0
#endif

void trace_begin(const char *name) {
    nvtxRangePushA(name);
}

void trace_end(void) {
    nvtxRangePop();
}
