#include "kernels/thread.h"

#include <fenv.h>

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, Error *error) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    fesetenv(&callers);
    return started || fail_with(error, ERROR_THREADS,
                                "cannot start a thread. Raise the limit on processes (ulimit -u).");
}
