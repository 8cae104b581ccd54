/* Starts the core's threads. */
#pragma once

#include <pthread.h>

#include "common/error.h"

/* As pthread_create(), but the thread has the default floating-point environment. It would otherwise
 * inherit the caller's, and a program built with fast-math flushes subnormal numbers to zero. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument, Error *error);
