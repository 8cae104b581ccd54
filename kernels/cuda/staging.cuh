/* Copies buildings between host and GPU through a few pinned buffers. Pinning memory is slow, so they are
 * small and shared: a thread borrows a pair, and fills one while the other is on its way. */
#pragma once

#include <condition_variable>
#include <mutex>

#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/cancel.h"
#include "kernels/cuda/host/device_layout.h"
}

class Staging {
  public:
    cudaError_t open(int senders);
    void close();

    /* Both return once the bytes have arrived, or early if the flag is set. */
    cudaError_t send(char *memory, const DeviceLayout *layout, const Plan *plan, const CancelFlag *cancel);
    cudaError_t fetch(const char *memory, const DeviceLayout *layout, Plan *plan, const CancelFlag *cancel);

    /* Every copy goes through this one, beside the streams that solve. */
    cudaStream_t stream = nullptr;

  private:
    static constexpr int MOST_PAIRS = 6;
    static constexpr size_t BUFFER_BYTES = 256 * STRIPE_BYTES;

    struct Pair {
        char *buffer[2];
        cudaEvent_t copied[2];
        bool lent;
    };

    Pair *borrow();
    void give_back(Pair *pair);
    cudaError_t send_by(Pair *pair, char *memory, const DeviceLayout *layout, const Plan *plan,
                        const CancelFlag *cancel);
    cudaError_t fetch_by(Pair *pair, const char *memory, const DeviceLayout *layout, Plan *plan,
                         const CancelFlag *cancel);

    void *pinned = nullptr;
    Pair pairs[MOST_PAIRS] = {};
    int pair_count = 0;
    std::mutex lock; /* guards `lent` */
    std::condition_variable returned;
};
