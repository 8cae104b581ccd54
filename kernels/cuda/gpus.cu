#include <cuda_runtime.h>
#include <string.h>
#include <unistd.h>

extern "C" {
#include "common/text.h"
#include "kernels/gpus.h"
}

#define QUOTE(...) #__VA_ARGS__
#define QUOTE_VALUE(...) QUOTE(__VA_ARGS__)

namespace {

/* Compute capabilities times 100, ascending. The last is also there as PTX. */
constexpr int built_for[] = {__CUDA_ARCH_LIST__};

bool has_code_for(const GpuInfo &gpu) {
    const int capability = 100 * gpu.major + 10 * gpu.minor;
    for (const int arch : built_for)
        if (arch <= capability && arch / 100 == gpu.major)
            return true;
    return capability > built_for[COUNT_OF(built_for) - 1];
}

void explain(cudaError_t status, bool *present, Error *why) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    /* Login nodes often have the driver's library, but neither a GPU nor the kernel's module. */
    *present = driver > 0 && status != cudaErrorNoDevice && access("/dev/nvidiactl", F_OK) == 0;
    if (driver == 0)
        (void)fail_with(why, ERROR_NO_GPU, "this node has no NVIDIA driver. Run on a node with a GPU.");
    else if (!*present)
        (void)fail_with(why, ERROR_NO_GPU,
                        "no GPU is visible here. Ask the scheduler for one and check CUDA_VISIBLE_DEVICES.");
    else if (status == cudaErrorInsufficientDriver)
        error_set(why,
                  "the NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %d. Rebuild with an "
                  "older CUDA module, or have the driver updated.",
                  driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        (void)fail_with(why, ERROR_NO_GPU,
                        "CUDA cannot start: %s. %sSee whether nvidia-smi works on this node.",
                        cudaGetErrorString(status),
                        status == cudaErrorInitializationError
                            ? "It cannot be used in a fork of a process that has used it. "
                            : "");
}

void explain_missing_code(int ordinal, const GpuInfo &gpu, Error *why) {
    const int capability = 10 * gpu.major + gpu.minor;
    if (capability < 70)
        (void)fail_with(why, ERROR_NO_GPU,
                        "GPU %d, the %s, has compute capability %d.%d, and heatfarm needs 7.0 or later. Use "
                        "another GPU, or hide this one with CUDA_VISIBLE_DEVICES.",
                        ordinal, gpu.name, gpu.major, gpu.minor);
    else
        error_set(why,
                  "this build has no code for GPU %d, the %s. Rebuild with 'make CUDA_ARCHS=%d'%s, or hide "
                  "that GPU with CUDA_VISIBLE_DEVICES.",
                  ordinal, gpu.name, capability, capability < 75 ? " and CUDA 12" : "");
}

cudaError_t describe(int ordinal, GpuInfo *gpu) {
    cudaDeviceProp properties;
    const cudaError_t status = cudaGetDeviceProperties(&properties, ordinal);
    if (status != cudaSuccess)
        return status;
    *gpu = {};
    memcpy(gpu->uuid, properties.uuid.bytes, sizeof gpu->uuid);
    text_copy(gpu->name, sizeof gpu->name, properties.name);
    gpu->major = properties.major;
    gpu->minor = properties.minor;
    gpu->memory = properties.totalGlobalMem;
    return cudaSuccess;
}

} // namespace

int gpus_find(GpuInfo gpus[GPU_LIMIT], bool *present, Error *why) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    count = count < GPU_LIMIT ? count : GPU_LIMIT;
    for (int k = 0; k < count && status == cudaSuccess; k++)
        status = describe(k, &gpus[k]);
    if (status != cudaSuccess || count == 0) {
        explain(status == cudaSuccess ? cudaErrorNoDevice : status, present, why);
        return 0;
    }
    *present = true;
    for (int k = 0; k < count; k++)
        if (!has_code_for(gpus[k])) {
            explain_missing_code(k, gpus[k], why);
            return 0;
        }
    return count;
}

const char *gpus_runtime(void) {
    return QUOTE_VALUE(__CUDACC_VER_MAJOR__) "." QUOTE_VALUE(__CUDACC_VER_MINOR__) " for " CUDA_ARCH_NAMES;
}
