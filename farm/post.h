/* Letters between ranks. All MPI is behind this header, and only a rank's main thread calls it.
 * Nothing here spins or waits on one rank while another has news, so a stopped rank stops nobody else.
 * A process that is alone never starts MPI, and saves the third of a second that it takes. */
#pragma once

#include "common/buffer.h"
#include "common/text.h"

/* Seconds between two looks for letters, at the most. A look costs some microseconds. */
#define POST_LONGEST_PAUSE 0.002

typedef struct Post Post;

typedef struct {
    int from, tag;
    Buffer body; /* the receiver's, to free */
} Letter;

/* Collective. Fails under the launcher of another MPI, where each process believes itself alone. */
Post *post_open(Error *error);

/* The MPI library, as in "Open MPI v4.1.4". Needs no Post. */
Short post_library(void);

int post_rank(const Post *post);
int post_ranks(const Post *post);

/* Takes over `body` and leaves it empty. Letters from one rank to another, or to itself, keep their order. */
void post_send(Post *post, int to, int tag, Buffer *body);

/* Takes the next letter that has arrived whole, if there is one, and moves all others along. */
bool post_receive(Post *post, Letter *letter);

/* Whether a letter is under way that needs post_receive() to be called in order to get on. */
bool post_busy(const Post *post);

/* Whether a letter from this rank to itself is waiting. */
bool post_has_own_letter(const Post *post);

/* Whether memory ran out, so that a letter was lost. The job cannot go on. */
bool post_broken(const Post *post);

/* How long to sleep, after `waited` seconds without news, while news is eagerly awaited: short at
 * first, and then a small share of the wait. */
double post_pause(double waited);

/* Collective. On rank 0, `all` gets every rank's `mine`, end to end in rank order. */
void post_gather(Post *post, const Buffer *mine, Buffer *all);

/* Collective. Every rank's `bytes` become rank 0's. */
void post_broadcast(Post *post, Buffer *bytes);

/* Collective. `all` gets the `size` bytes of each rank on this node. Returns this rank's place there. */
int post_share_on_node(Post *post, const void *mine, size_t size, Buffer *all);

/* Collective. Every letter that was sent must have been received. */
void post_close(Post *post);

/* Ends every rank of the job, with that exit code, whatever state they are in. */
_Noreturn void post_abort(Post *post, int code);
