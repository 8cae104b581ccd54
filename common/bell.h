/* Wakes a sleeping thread: a rank's main one, say, when a solver has news. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool rung;
} Bell;

void bell_init(Bell *bell);
void bell_ring(Bell *bell);

/* Sleeps until it rings, or for `seconds`. A ring since the last wait counts. True if it rang. */
bool bell_wait(Bell *bell, double seconds);
void bell_destroy(Bell *bell);
