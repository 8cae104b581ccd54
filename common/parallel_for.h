/* A loop over many files or columns, on several threads. */
#pragma once

#include <stddef.h>

enum { PARALLEL_THREAD_LIMIT = 16, PARALLEL_RUN_LIMIT = 256 };

/* Calls `run` on that many threads, PARALLEL_RUN_LIMIT at most, and waits. The caller's thread is one of
 * them, and the others are left out if they cannot be started. */
void parallel_run(size_t threads, void *(*run)(void *), void *argument);

/* `thread` is below PARALLEL_THREAD_LIMIT, and no two calls that run at once share it. */
typedef void ParallelForBody(void *context, size_t index, int thread);

/* Calls `body` for each index below `count`, in any order, and waits. The caller's thread takes part, so the
 * loop ends even if no other can be started. */
void parallel_for(size_t count, ParallelForBody *body, void *context);
