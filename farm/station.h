/* The worker's side of a rank: passes the master's orders to the crew, and the crew's rows to the master. */
#pragma once

#include "farm/letters.h"
#include "worker/crew.h"

typedef struct {
    Post *post;
    Crew *crew;
    size_t *held; /* by solver: the tasks that it has not answered for */
    int32_t round;
    double zero; /* of the round's timeline, on this node's clock */
    bool halted, dismissed;
} Station;

/* Once the crew is hired. */
bool station_open(Station *station, Post *post, Crew *crew, Error *error);

void station_obey(Station *station, const Letter *letter);

/* Sends the master whatever is finished. Returns whether there was anything. */
bool station_report(Station *station);

/* Asks the master to stop the run, once only. `reason` is "" for a signal. */
void station_halt(Station *station, const char *reason);

/* Whether a solver has nothing to do, so that an order should not be left lying. */
bool station_is_hungry(const Station *station);

void station_close(Station *station);
