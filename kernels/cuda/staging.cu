#include "kernels/cuda/staging.cuh"

#include <algorithm>

cudaError_t Staging::open(int senders) {
    const int count = std::min(2 * senders, +MOST_BUFFERS);
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    TRY(cudaHostAlloc(&pinned, count * BUFFER_BYTES, cudaHostAllocDefault));
    for (; idle_count < count; idle_count++) {
        PinnedBuffer *buffer = idle[idle_count] = &buffers[idle_count];
        buffer->bytes = static_cast<char *>(pinned) + idle_count * BUFFER_BYTES;
        TRY(cudaEventCreateWithFlags(&buffer->copied, cudaEventBlockingSync | cudaEventDisableTiming));
    }
    return cudaSuccess;
}

void Staging::close() {
    for (const PinnedBuffer &buffer : buffers)
        if (buffer.copied) {
            cudaEventSynchronize(buffer.copied);
            cudaEventDestroy(buffer.copied);
        }
    if (stream)
        cudaStreamDestroy(stream);
    if (pinned)
        cudaFreeHost(pinned);
}

/* Calls copy(buffer, from, size) for each window of `end` bytes, with a buffer whose last copy has arrived.
 */
template <class Copy>
cudaError_t Staging::for_each_window(size_t end, const CancelFlag *cancel, Copy copy) {
    cudaError_t status = cudaSuccess;
    for (size_t from = 0; from < end && status == cudaSuccess && !cancel_is_set(cancel);
         from += BUFFER_BYTES) {
        std::unique_lock<std::mutex> held(lock);
        returned.wait(held, [&] { return idle_count > 0; });
        PinnedBuffer *buffer = idle[first_idle];
        first_idle = (first_idle + 1) % MOST_BUFFERS;
        idle_count--;
        held.unlock();

        status = cudaEventSynchronize(buffer->copied);
        if (status == cudaSuccess)
            status = copy(*buffer, from, std::min(end - from, +BUFFER_BYTES));

        held.lock();
        idle[(first_idle + idle_count++) % MOST_BUFFERS] = buffer;
        returned.notify_one();
    }
    return status;
}

cudaError_t Staging::send(char *memory, const DeviceLayout *layout, const Plan *plan,
                          const CancelFlag *cancel) {
    return for_each_window(
        layout_sent_bytes(layout), cancel, [=](PinnedBuffer buffer, size_t from, size_t size) {
            layout_write(layout, plan, from, size, buffer.bytes);
            TRY(cudaMemcpyAsync(memory + from, buffer.bytes, size, cudaMemcpyHostToDevice, stream));
            return cudaEventRecord(buffer.copied, stream);
        });
}

cudaError_t Staging::fetch(const char *memory, const DeviceLayout *layout, Plan *plan,
                           const CancelFlag *cancel) {
    const char *field = memory + layout_result_at(layout);
    return for_each_window(
        layout->shape.field_bytes, cancel, [=](PinnedBuffer buffer, size_t from, size_t size) {
            TRY(cudaMemcpyAsync(buffer.bytes, field + from, size, cudaMemcpyDeviceToHost, stream));
            TRY(cudaEventRecord(buffer.copied, stream));
            TRY(cudaEventSynchronize(buffer.copied));
            layout_read(layout, plan, from, size, buffer.bytes);
            return cudaSuccess;
        });
}
