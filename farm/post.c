#include "farm/post.h"

#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/message.h"
#include "farm/launcher.h"

/* A letter on its way in or out. `letter.from` is the other rank, either way. */
typedef struct Transfer {
    struct Transfer *next;
    MPI_Request request;
    Letter letter;
} Transfer;

typedef struct {
    Transfer *first, **end;
} Tray;

struct Post {
    int rank, ranks;
    bool uses_mpi, broken;
    Tray incoming, outgoing;
};

Post *post_open(Error *error) {
    Post *post = malloc(sizeof *post);
    if (!post) {
        (void)fail_memory(error);
        return NULL;
    }
    *post = (Post){.ranks = 1, .uses_mpi = launcher_needs_mpi()};
    post->incoming.end = &post->incoming.first;
    post->outgoing.end = &post->outgoing.first;
    if (!post->uses_mpi)
        return post;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &post->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &post->ranks);
    if (threading < MPI_THREAD_FUNNELED)
        error_set(error, "this MPI library allows no threads. Build with one that has MPI_THREAD_FUNNELED.");
    else if (post->ranks == 1 && launcher_size() > 1)
        error_set(
            error,
            "the launcher started %d processes, but each finds itself alone: it does not belong to the MPI "
            "that this program was built with (%s). Use that MPI's mpirun, or give srun --mpi=pmix or "
            "--mpi=pmi2.",
            launcher_size(), post_library().text);
    else
        return post;
    post_close(post);
    return NULL;
}

Short post_library(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    Short name;
    text_copy(name.text, sizeof name.text, version);
    return name;
}

int post_rank(const Post *post) {
    return post->rank;
}

int post_ranks(const Post *post) {
    return post->ranks;
}

/* Takes over the body, and returns NULL if memory has run out for it or for the transfer. */
static Transfer *add_transfer(Post *post, Tray *tray, int rank, int tag, Buffer *body) {
    Transfer *transfer = body->failed || body->size > INT_MAX ? NULL : malloc(sizeof *transfer);
    if (!transfer) {
        post->broken = true;
        buffer_free(body);
        return NULL;
    }
    *transfer = (Transfer){NULL, MPI_REQUEST_NULL, {rank, tag, *body}};
    *body = (Buffer){0};
    *tray->end = transfer;
    tray->end = &transfer->next;
    return transfer;
}

static Letter remove_transfer(Tray *tray, Transfer **link) {
    Transfer *transfer = *link;
    const Letter letter = transfer->letter;
    *link = transfer->next;
    if (!*link)
        tray->end = link;
    free(transfer);
    return letter;
}

static bool is_complete(Transfer *transfer) {
    int complete = 1;
    if (transfer->request != MPI_REQUEST_NULL)
        MPI_Test(&transfer->request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

void post_send(Post *post, int to, int tag, Buffer *body) {
    Transfer *transfer =
        add_transfer(post, to == post->rank ? &post->incoming : &post->outgoing, to, tag, body);
    if (transfer && to != post->rank)
        MPI_Isend(transfer->letter.body.data, (int)transfer->letter.body.size, MPI_BYTE, to, tag,
                  MPI_COMM_WORLD, &transfer->request);
}

static void clear_sent(Post *post) {
    for (Transfer **link = &post->outgoing.first; *link;) {
        if (is_complete(*link)) {
            Letter letter = remove_transfer(&post->outgoing, link);
            buffer_free(&letter.body);
        } else {
            link = &(*link)->next;
        }
    }
}

/* Starts to receive a letter, if one has been announced. */
static bool admit(Post *post) {
    int found, size;
    MPI_Message announced;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &announced, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Buffer body = {0};
    char *bytes = buffer_extend(&body, (size_t)size);
    Transfer *transfer = add_transfer(post, &post->incoming, status.MPI_SOURCE, status.MPI_TAG, &body);
    if (transfer)
        MPI_Imrecv(bytes, size, MPI_BYTE, &announced, &transfer->request);
    return transfer != NULL;
}

static bool overtakes(const Tray *tray, const Transfer *transfer) {
    const Transfer *earlier = tray->first;
    while (earlier->letter.from != transfer->letter.from)
        earlier = earlier->next;
    return earlier != transfer;
}

static bool deliver(Post *post, Letter *letter) {
    for (Transfer **link = &post->incoming.first; *link; link = &(*link)->next) {
        if (!overtakes(&post->incoming, *link) && is_complete(*link)) {
            *letter = remove_transfer(&post->incoming, link);
            return true;
        }
    }
    return false;
}

bool post_receive(Post *post, Letter *letter) {
    if (deliver(post, letter))
        return true;
    if (post->ranks == 1)
        return false;
    clear_sent(post);
    /* Open MPI looks first and reads the network afterwards, so only a second miss means that nothing came.
     */
    for (int misses = 0; misses < 2;)
        misses += !admit(post);
    return deliver(post, letter);
}

bool post_busy(const Post *post) {
    return post->incoming.first || post->outgoing.first;
}

bool post_has_own_letter(const Post *post) {
    const Transfer *transfer = post->incoming.first;
    while (transfer && transfer->letter.from != post->rank)
        transfer = transfer->next;
    return transfer != NULL;
}

bool post_broken(const Post *post) {
    return post->broken;
}

double post_pause(double waited) {
    return fmin(fmax(waited / 16, 50e-6), POST_LONGEST_PAUSE);
}

/* MPI_Wait() would burn a core for as long as the slowest rank takes. */
static void sleep_until_complete(MPI_Request *request) {
    const double began = clock_now();
    for (int complete; MPI_Test(request, &complete, MPI_STATUS_IGNORE), !complete;)
        clock_sleep(post_pause(clock_now() - began));
}

/* A collective cannot be left halfway, and these come before any work that could be lost. */
static void *extend_or_abort(Post *post, Buffer *buffer, size_t size) {
    void *bytes = buffer_extend(buffer, size);
    if (bytes)
        return bytes;
    message("out of memory while starting. Ask for more memory.");
    post_abort(post, EXIT_FAILURE);
}

void post_gather(Post *post, const Buffer *mine, Buffer *all) {
    if (post->ranks == 1) {
        memcpy(extend_or_abort(post, all, mine->size), buffer_text(mine), mine->size);
        return;
    }
    const int size = (int)mine->size, listed = post->rank == 0 ? post->ranks : 0;
    Buffer table = {0};
    int *sizes = extend_or_abort(post, &table, 2 * (size_t)listed * sizeof(int)), *starts = sizes + listed;
    MPI_Request request;
    MPI_Igather(&size, 1, MPI_INT, sizes, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    int total = 0;
    for (int rank = 0; rank < listed; total += sizes[rank++])
        starts[rank] = total;
    MPI_Igatherv(buffer_text(mine), size, MPI_BYTE, extend_or_abort(post, all, (size_t)total), sizes, starts,
                 MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    buffer_free(&table);
}

void post_broadcast(Post *post, Buffer *bytes) {
    if (post->ranks == 1)
        return;
    int size = (int)bytes->size;
    MPI_Request request;
    MPI_Ibcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    if (post->rank != 0)
        buffer_clear(bytes);
    extend_or_abort(post, bytes, (size_t)size - bytes->size);
    MPI_Ibcast(bytes->data, size, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
}

int post_share_on_node(Post *post, const void *mine, size_t size, Buffer *all) {
    if (post->ranks == 1) {
        memcpy(extend_or_abort(post, all, size), mine, size);
        return 0;
    }
    /* Splitting has no form that does not spin, so first wait until all have come this far. */
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    MPI_Comm node;
    int place, count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, post->rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &count);
    MPI_Iallgather(mine, (int)size, MPI_BYTE, extend_or_abort(post, all, (size_t)count * size), (int)size,
                   MPI_BYTE, node, &request);
    sleep_until_complete(&request);
    MPI_Comm_free(&node);
    return place;
}

static void empty_tray(Tray *tray) {
    while (tray->first) {
        if (!is_complete(tray->first))
            sleep_until_complete(&tray->first->request);
        Letter letter = remove_transfer(tray, &tray->first);
        buffer_free(&letter.body);
    }
}

void post_close(Post *post) {
    empty_tray(&post->outgoing);
    empty_tray(&post->incoming);
    if (post->uses_mpi)
        MPI_Finalize();
    free(post);
}

/* MPICH's launcher drops what it has not yet read from a rank that aborts: the very words that say why. */
static void let_launcher_read(int stream) {
    const double deadline = clock_now() + 0.5;
    for (int unread; ioctl(stream, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline;)
        clock_sleep(POST_LONGEST_PAUSE);
}

void post_abort(Post *post, int code) {
    let_launcher_read(STDOUT_FILENO);
    let_launcher_read(STDERR_FILENO);
    if (post->uses_mpi)
        MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}
