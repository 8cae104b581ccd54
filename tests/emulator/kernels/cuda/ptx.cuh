/* Stands in for the real header of this name. */
#pragma once

#include <cuda_runtime.h>

inline void quarter_if(unsigned wanted, double sum, double &cell) {
    if (wanted)
        cell = 0.25 * sum;
}

inline void forget(unsigned &) {
}

inline void sync_warps(int threads) {
    emulator::meet(1, threads, false);
}

inline void *dynamic_shared_memory() {
    return emulator::shared_memory();
}
