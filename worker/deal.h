/* Deals a node's GPUs to its ranks. Pure: every rank is given the same views, and so comes to the same
 * deal without a further message. */
#pragma once

#include <sched.h>

#include "kernels/cards.h"

/* What one rank can use. A rank that is not to solve sees no cards. */
typedef struct {
    bool solves;
    int32_t threads; /* that it would solve with on the CPU */
    cpu_set_t cpus;
    int32_t card_count;
    Card cards[CARD_LIMIT];
} View;

typedef struct {
    int node_cards; /* distinct cards on the node */
    int idle_ranks; /* that would solve, but got no card on a node that has some */
    int node_cpus;  /* that the solving ranks may use between them */
    int node_threads;
    int card_count; /* this rank's own */
    int ordinals[CARD_LIMIT];
} Deal;

/* The share of views[rank]. Each card goes to exactly one rank that sees it, as evenly as can be.
 * Fails only for lack of memory. */
bool deal_node(Deal *deal, const View *views, int ranks, int rank, Error *error);
