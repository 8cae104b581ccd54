/* Every rank's loop: passes the master's orders to the rank's workers, and their rows to the master. */
#pragma once

#include <stdatomic.h>

#include "farm/plan_receiver.h"
#include "worker/worker_set.h"

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    Comm *comm;
    WorkerSet *set;
    const atomic_bool *stop;
    PlanReceiver plans;

    int32_t round;
    double zero;          /* of the round's timeline, on this node's clock */
    double last_activity; /* when a message last came or went */
    bool halted, finished;
    bool restarts; /* it has finished only so that other workers can be opened */
} WorkerLoop;

/* On rank 0: takes a message that is addressed to the master. */
typedef void MessageHandler(void *context, const Message *message);

/* Sends the master whatever is finished, and handles every message that has come. */
void worker_loop_poll(WorkerLoop *loop, MessageHandler *handler, void *context);

/* Sleeps until a worker has news, or until it is time to poll again, which is sooner if `eager`. */
void worker_loop_sleep(WorkerLoop *loop, bool eager);

/* On the other ranks: polls and sleeps until the master says to quit. */
void worker_loop_run(WorkerLoop *loop);
