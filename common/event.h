/* Wakes a sleeping thread: a rank's main one, say, when a solver has news. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool signalled;
} Event;

void event_init(Event *event);
void event_signal(Event *event);

/* Sleeps until it is signalled, or for `seconds`. A signal since the last wait counts. True if one came. */
bool event_wait(Event *event, double seconds);
void event_destroy(Event *event);

/* A condition variable whose deadlines are on clock_now(). */
void condition_init(pthread_cond_t *condition);

/* Waits as pthread_cond_wait() does, but no longer than until `deadline`, which may be infinite. False
 * if the deadline came first. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);
