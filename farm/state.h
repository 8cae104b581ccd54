/* What the files of farm/ share. */
#pragma once

#include "farm/farm.h"
#include "farm/station.h"

/* A rank, as rank 0 knows it. */
typedef struct {
    int first_worker; /* its place among all workers */
    bool awaited;     /* it owes an answer to END or QUIT */
} Peer;

struct Farm {
    Post *post;
    const atomic_bool *stop;
    Crew crew;
    Station station;
    bool hired;
    double last_news;

    /* On rank 0 only. */
    Buffer roster; /* holds the workers */
    const WorkerInfo *workers;
    int worker_count;
    int64_t *peak_memory; /* by worker */
    Peer *peers;          /* by rank */
    int awaited;          /* peers */
    Master *master;       /* during a round */
    int32_t round;
    bool halted, faulted;
    Error fault;
};

/* One turn of a rank's loop: sends the crew's rows, and handles every letter that has come. */
void farm_turn(Farm *farm);

/* Sleeps until a solver has news, or until it is time to look for letters again. */
void farm_rest(Farm *farm);

/* Handles a letter to the master. */
void farm_hear(Farm *farm, const Letter *letter);

/* Tells every rank to leave. Returns a rank that does not answer, or -1. */
int farm_dismiss(Farm *farm);
