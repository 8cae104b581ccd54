/* A flag by which one thread asks others to give up. Zeroed is clear. CUDA C++ reads it too, and has no
 * <stdatomic.h>. */
#pragma once

#include "common/error.h"

typedef struct {
    bool set;
} CancelFlag;

static inline void cancel_set(CancelFlag *flag) {
    __atomic_store_n(&flag->set, true, __ATOMIC_RELAXED);
}

/* NULL is never set. Cheap enough to call for every row of a grid. */
static inline bool cancel_is_set(const CancelFlag *flag) {
    return flag && __atomic_load_n(&flag->set, __ATOMIC_RELAXED);
}

#define fail_cancelled(error) fail_with(error, ERROR_CANCELLED, "cancelled")
