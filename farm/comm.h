/* Messages between ranks. All MPI is behind this header, and only a rank's main thread calls it.
 * Nothing here spins or waits on one rank while another has news, so a stopped rank stops nobody else.
 * A process that is alone never starts MPI, and saves the third of a second that it takes. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"
#include "common/text.h"

/* Seconds between two polls for messages, at the most. A poll costs some microseconds. */
#define COMM_LONGEST_PAUSE 0.002

typedef struct Comm Comm;

typedef struct {
    int from, tag;
    Buffer body; /* the receiver's, to free */
} Message;

/* Collective. Fails under the launcher of another MPI, where each process believes itself alone. */
Comm *comm_open(Error *error);

/* The MPI library, as in "Open MPI v4.1.4". Needs no Comm. */
Short comm_library(void);

int comm_rank(const Comm *comm);
int comm_ranks(const Comm *comm);

/* Takes over `body` and leaves it empty. Messages from one rank to another, or to itself, keep their order.
 */
void comm_send(Comm *comm, int to, int tag, Buffer *body);

/* Takes the next message that has arrived whole, if there is one, and moves all others along. */
bool comm_receive(Comm *comm, Message *message);

/* Whether a message is under way that needs comm_receive() to be called in order to get on. */
bool comm_busy(const Comm *comm);

/* Whether a message from this rank to itself is waiting. */
bool comm_has_own_message(const Comm *comm);

/* Whether memory ran out, so that a message was lost. The job cannot go on. */
bool comm_broken(const Comm *comm);

/* How long to sleep, after `waited` seconds without news, while news is eagerly awaited: short at
 * first, and then a small share of the wait. */
double comm_pause(double waited);

/* Collective. On rank 0, `all` gets every rank's `mine`, end to end in rank order. */
void comm_gather(Comm *comm, const Buffer *mine, Buffer *all);

/* Collective. Every rank's `bytes` become rank 0's. */
void comm_broadcast(Comm *comm, Buffer *bytes);

/* The same, for a size that all ranks know. */
void comm_broadcast_fixed(Comm *comm, void *bytes, size_t size);

/* Collective. The sum of every rank's `mine`. */
int64_t comm_sum(Comm *comm, int64_t mine);

/* Collective. `all` gets the `size` bytes of each rank on this node. Returns this rank's place there. */
int comm_share_on_node(Comm *comm, const void *mine, size_t size, Buffer *all);

/* Collective. Every message that was sent must have been received. */
void comm_close(Comm *comm);

/* Ends every rank of the job, with that exit code, whatever state they are in. */
_Noreturn void comm_abort(Comm *comm, int code);
