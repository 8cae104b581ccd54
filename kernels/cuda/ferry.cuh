/* Carries images between host and card through a few pinned buffers. Pinning memory is slow, so they are
 * small and shared: a thread borrows a pair, and fills one while the other is on its way. */
#pragma once

#include <condition_variable>
#include <mutex>

#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/cuda/image.h"
}

class Ferry {
  public:
    cudaError_t open(int senders, const uint32_t *current_epoch);
    void close();

    /* Both return once the bytes have arrived, or early if the epoch has passed. */
    cudaError_t send(char *memory, const Image *image, const Plan *plan, uint32_t epoch);
    cudaError_t fetch(const char *memory, const Image *image, Plan *plan, uint32_t epoch);

    /* Every copy goes through this one, beside the streams that solve. */
    cudaStream_t stream = nullptr;

  private:
    static constexpr int MOST_PAIRS = 6;
    static constexpr size_t BUFFER_BYTES = 256 * GROUP_BYTES;

    struct Pair {
        char *buffer[2];
        cudaEvent_t copied[2];
        bool lent;
    };

    Pair *borrow();
    void give_back(Pair *pair);
    bool wanted(uint32_t epoch) const;
    cudaError_t send_by(Pair *pair, char *memory, const Image *image, const Plan *plan, uint32_t epoch);
    cudaError_t fetch_by(Pair *pair, const char *memory, const Image *image, Plan *plan, uint32_t epoch);

    const uint32_t *current_epoch = nullptr;
    void *pinned = nullptr;
    Pair pairs[MOST_PAIRS] = {};
    int pair_count = 0;
    std::mutex lock; /* guards `lent` */
    std::condition_variable returned;
};
