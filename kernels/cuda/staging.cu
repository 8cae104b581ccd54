#include "kernels/cuda/staging.cuh"

#include <algorithm>

cudaError_t Staging::open(int senders) {
    pair_count = std::min(senders, +MOST_PAIRS);
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    TRY(cudaHostAlloc(&pinned, 2 * pair_count * BUFFER_BYTES, cudaHostAllocDefault));
    for (int k = 0; k < 2 * pair_count; k++) {
        pairs[k / 2].buffer[k % 2] = static_cast<char *>(pinned) + k * BUFFER_BYTES;
        TRY(cudaEventCreateWithFlags(&pairs[k / 2].copied[k % 2],
                                     cudaEventBlockingSync | cudaEventDisableTiming));
    }
    return cudaSuccess;
}

void Staging::close() {
    for (const Pair &pair : pairs)
        for (const cudaEvent_t event : pair.copied)
            if (event)
                cudaEventDestroy(event);
    if (stream)
        cudaStreamDestroy(stream);
    if (pinned)
        cudaFreeHost(pinned);
}

Staging::Pair *Staging::borrow() {
    for (std::unique_lock<std::mutex> held(lock);; returned.wait(held))
        for (Pair *pair = pairs; pair < pairs + pair_count; pair++)
            if (!pair->lent) {
                pair->lent = true;
                return pair;
            }
}

void Staging::give_back(Pair *pair) {
    const std::lock_guard<std::mutex> held(lock);
    pair->lent = false;
    returned.notify_one();
}

cudaError_t Staging::send_by(Pair *pair, char *memory, const DeviceLayout *layout, const Plan *plan,
                             const CancelFlag *cancel) {
    const size_t end = layout_sent_bytes(layout);
    int side = 0;
    for (size_t from = 0; from < end && !cancel_is_set(cancel); from += BUFFER_BYTES, side ^= 1) {
        const size_t size = std::min(end - from, +BUFFER_BYTES);
        if (from >= 2 * BUFFER_BYTES)
            TRY(cudaEventSynchronize(pair->copied[side]));
        layout_write(layout, plan, from, size, pair->buffer[side]);
        TRY(cudaMemcpyAsync(memory + from, pair->buffer[side], size, cudaMemcpyHostToDevice, stream));
        TRY(cudaEventRecord(pair->copied[side], stream));
    }
    return cudaEventSynchronize(pair->copied[side ^ 1]);
}

/* The field is bound for a disk, which is far slower, so one buffer is enough. */
cudaError_t Staging::fetch_by(Pair *pair, const char *memory, const DeviceLayout *layout, Plan *plan,
                              const CancelFlag *cancel) {
    const size_t end = layout_sent_bytes(layout);
    for (size_t from = layout->shape.fields_at; from < end && !cancel_is_set(cancel); from += BUFFER_BYTES) {
        const size_t size = std::min(end - from, +BUFFER_BYTES);
        TRY(cudaMemcpyAsync(pair->buffer[0], memory + from, size, cudaMemcpyDeviceToHost, stream));
        TRY(cudaEventRecord(pair->copied[0], stream));
        TRY(cudaEventSynchronize(pair->copied[0]));
        layout_read(layout, plan, from, size, pair->buffer[0]);
    }
    return cudaSuccess;
}

cudaError_t Staging::send(char *memory, const DeviceLayout *layout, const Plan *plan,
                          const CancelFlag *cancel) {
    Pair *pair = borrow();
    const cudaError_t status = send_by(pair, memory, layout, plan, cancel);
    give_back(pair);
    return status;
}

cudaError_t Staging::fetch(const char *memory, const DeviceLayout *layout, Plan *plan,
                           const CancelFlag *cancel) {
    Pair *pair = borrow();
    const cudaError_t status = fetch_by(pair, memory, layout, plan, cancel);
    give_back(pair);
    return status;
}
