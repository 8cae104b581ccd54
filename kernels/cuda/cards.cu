#include <cuda_runtime.h>
#include <string.h>
#include <unistd.h>

extern "C" {
#include "common/text.h"
#include "kernels/cards.h"
}

#define QUOTE(...) #__VA_ARGS__
#define QUOTE_VALUE(...) QUOTE(__VA_ARGS__)

namespace {

/* Compute capabilities times 100, ascending. The last is also there as PTX. */
constexpr int built_for[] = {__CUDA_ARCH_LIST__};

bool has_code_for(const Card &card) {
    const int capability = 100 * card.major + 10 * card.minor;
    for (const int arch : built_for)
        if (arch <= capability && arch / 100 == card.major)
            return true;
    return capability > built_for[COUNT_OF(built_for) - 1];
}

void explain(cudaError_t status, bool *present, Error *why) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    /* Login nodes often have the driver's library, but neither a card nor the kernel's module. */
    *present = driver > 0 && status != cudaErrorNoDevice && access("/dev/nvidiactl", F_OK) == 0;
    if (driver == 0)
        error_set(why, "this node has no NVIDIA driver. Run on a node with a GPU, or use --device cpu.");
    else if (!*present)
        error_set(why, "no GPU is visible here. Ask the scheduler for one, check CUDA_VISIBLE_DEVICES, or "
                       "use --device cpu.");
    else if (status == cudaErrorInsufficientDriver)
        error_set(why,
                  "the NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %d. Rebuild with an "
                  "older CUDA module, or have the driver updated.",
                  driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        error_set(why,
                  "CUDA cannot start: %s. See whether nvidia-smi works on this node, or use --device cpu.",
                  cudaGetErrorString(status));
}

cudaError_t describe(int ordinal, Card *card) {
    cudaDeviceProp properties;
    const cudaError_t status = cudaGetDeviceProperties(&properties, ordinal);
    if (status != cudaSuccess)
        return status;
    *card = {};
    memcpy(card->uuid, properties.uuid.bytes, sizeof card->uuid);
    text_copy(card->name, sizeof card->name, properties.name);
    card->major = properties.major;
    card->minor = properties.minor;
    card->memory = properties.totalGlobalMem;
    return cudaSuccess;
}

} // namespace

int cards_find(Card cards[CARD_LIMIT], bool *present, Error *why) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    count = count < CARD_LIMIT ? count : CARD_LIMIT;
    for (int k = 0; k < count && status == cudaSuccess; k++)
        status = describe(k, &cards[k]);
    if (status != cudaSuccess || count == 0) {
        explain(status == cudaSuccess ? cudaErrorNoDevice : status, present, why);
        return 0;
    }
    *present = true;
    for (int k = 0; k < count; k++)
        if (!has_code_for(cards[k])) {
            error_set(why,
                      "this build has no code for GPU %d, the %s. Rebuild with 'make CUDA_ARCHS=%d%d'%s, "
                      "or hide that card with CUDA_VISIBLE_DEVICES.",
                      k, cards[k].name, cards[k].major, cards[k].minor,
                      10 * cards[k].major + cards[k].minor < 75 ? " and CUDA 12" : "");
            return 0;
        }
    return count;
}

const char *cards_runtime(void) {
    return QUOTE_VALUE(__CUDACC_VER_MAJOR__) "." QUOTE_VALUE(__CUDACC_VER_MINOR__) " for " CUDA_ARCH_NAMES;
}
