#include "farm/comm.h"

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

/* A message on its way in or out. `message.from` is the other rank, either way. */
typedef struct Transfer {
    struct Transfer *next;
    MPI_Request request;
    Message message;
} Transfer;

typedef struct {
    Transfer *first, **end;
} TransferQueue;

struct Comm {
    int rank, ranks;
    bool uses_mpi, broken;
    TransferQueue incoming, outgoing;
};

Comm *comm_open(Error *error) {
    Comm *comm = malloc(sizeof *comm);
    if (!comm) {
        (void)fail_memory(error);
        return NULL;
    }
    *comm = (Comm){.ranks = 1, .uses_mpi = launcher_needs_mpi()};
    comm->incoming.end = &comm->incoming.first;
    comm->outgoing.end = &comm->outgoing.first;
    if (!comm->uses_mpi)
        return comm;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &comm->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &comm->ranks);
    if (threading < MPI_THREAD_FUNNELED)
        error_set(error, "this MPI library allows no threads. Build with one that has MPI_THREAD_FUNNELED.");
    else if (comm->ranks == 1 && launcher_size() > 1)
        error_set(
            error,
            "the launcher started %d processes, but each finds itself alone: it does not belong to the MPI "
            "that this program was built with (%s). Use that MPI's mpirun, or give srun --mpi=pmix or "
            "--mpi=pmi2.",
            launcher_size(), comm_library().text);
    else
        return comm;
    comm_close(comm);
    return NULL;
}

Short comm_library(void) {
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

int comm_rank(const Comm *comm) {
    return comm->rank;
}

int comm_ranks(const Comm *comm) {
    return comm->ranks;
}

/* Takes over the body, and returns NULL if memory has run out for it or for the transfer. */
static Transfer *add_transfer(Comm *comm, TransferQueue *queue, int rank, int tag, Buffer *body) {
    Transfer *transfer = body->failed || body->size > INT_MAX ? NULL : malloc(sizeof *transfer);
    if (!transfer) {
        comm->broken = true;
        buffer_free(body);
        return NULL;
    }
    *transfer = (Transfer){.request = MPI_REQUEST_NULL, .message = {.from = rank, .tag = tag, .body = *body}};
    *body = (Buffer){0};
    *queue->end = transfer;
    queue->end = &transfer->next;
    return transfer;
}

static Message remove_transfer(TransferQueue *queue, Transfer **link) {
    Transfer *transfer = *link;
    const Message message = transfer->message;
    *link = transfer->next;
    if (!*link)
        queue->end = link;
    free(transfer);
    return message;
}

static bool is_complete(Transfer *transfer) {
    int complete = 1;
    if (transfer->request != MPI_REQUEST_NULL)
        MPI_Test(&transfer->request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

void comm_send(Comm *comm, int to, int tag, Buffer *body) {
    Transfer *transfer =
        add_transfer(comm, to == comm->rank ? &comm->incoming : &comm->outgoing, to, tag, body);
    if (transfer && to != comm->rank)
        MPI_Isend(transfer->message.body.data, (int)transfer->message.body.size, MPI_BYTE, to, tag,
                  MPI_COMM_WORLD, &transfer->request);
}

static void clear_sent(Comm *comm) {
    for (Transfer **link = &comm->outgoing.first; *link;) {
        if (is_complete(*link)) {
            Message message = remove_transfer(&comm->outgoing, link);
            buffer_free(&message.body);
        } else {
            link = &(*link)->next;
        }
    }
}

/* Starts to receive a message, if one has been announced. */
static bool start_receive(Comm *comm) {
    int found, size;
    MPI_Message announced;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &announced, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Buffer body = {0};
    char *bytes = buffer_extend(&body, (size_t)size);
    Transfer *transfer = add_transfer(comm, &comm->incoming, status.MPI_SOURCE, status.MPI_TAG, &body);
    if (transfer)
        MPI_Imrecv(bytes, size, MPI_BYTE, &announced, &transfer->request);
    return transfer != NULL;
}

static bool overtakes(const TransferQueue *queue, const Transfer *transfer) {
    const Transfer *earlier = queue->first;
    while (earlier->message.from != transfer->message.from)
        earlier = earlier->next;
    return earlier != transfer;
}

static bool deliver(Comm *comm, Message *message) {
    for (Transfer **link = &comm->incoming.first; *link; link = &(*link)->next) {
        if (!overtakes(&comm->incoming, *link) && is_complete(*link)) {
            *message = remove_transfer(&comm->incoming, link);
            return true;
        }
    }
    return false;
}

bool comm_receive(Comm *comm, Message *message) {
    if (deliver(comm, message))
        return true;
    if (comm->ranks == 1)
        return false;
    clear_sent(comm);
    /* Open MPI looks first and reads the network afterwards, so only a second miss means that nothing came.
     */
    for (int misses = 0; misses < 2;)
        misses += !start_receive(comm);
    return deliver(comm, message);
}

bool comm_busy(const Comm *comm) {
    return comm->incoming.first || comm->outgoing.first;
}

bool comm_has_own_message(const Comm *comm) {
    const Transfer *transfer = comm->incoming.first;
    while (transfer && transfer->message.from != comm->rank)
        transfer = transfer->next;
    return transfer != NULL;
}

bool comm_broken(const Comm *comm) {
    return comm->broken;
}

double comm_pause(double waited) {
    return fmin(fmax(waited / 16, 50e-6), COMM_LONGEST_PAUSE);
}

/* MPI_Wait() would burn a core for as long as the slowest rank takes. */
static void sleep_until_complete(MPI_Request *request) {
    const double began = clock_now();
    for (int complete; MPI_Test(request, &complete, MPI_STATUS_IGNORE), !complete;)
        clock_sleep(comm_pause(clock_now() - began));
}

/* A collective cannot be left halfway, and these come before any work that could be lost. */
static void *extend_or_abort(Comm *comm, Buffer *buffer, size_t size) {
    void *bytes = buffer_extend(buffer, size);
    if (bytes)
        return bytes;
    message("out of memory while starting. Ask for more memory.");
    comm_abort(comm, EXIT_FAILURE);
}

void comm_gather(Comm *comm, const Buffer *mine, Buffer *all) {
    if (comm->ranks == 1) {
        memcpy(extend_or_abort(comm, all, mine->size), buffer_text(mine), mine->size);
        return;
    }
    const int size = (int)mine->size, listed = comm->rank == 0 ? comm->ranks : 0;
    Buffer table = {0};
    int *sizes = extend_or_abort(comm, &table, 2 * (size_t)listed * sizeof(int)), *starts = sizes + listed;
    MPI_Request request;
    MPI_Igather(&size, 1, MPI_INT, sizes, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    int total = 0;
    for (int rank = 0; rank < listed; total += sizes[rank++])
        starts[rank] = total;
    MPI_Igatherv(buffer_text(mine), size, MPI_BYTE, extend_or_abort(comm, all, (size_t)total), sizes, starts,
                 MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    buffer_free(&table);
}

void comm_broadcast_fixed(Comm *comm, void *bytes, size_t size) {
    if (comm->ranks == 1)
        return;
    MPI_Request request;
    MPI_Ibcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
}

void comm_broadcast(Comm *comm, Buffer *bytes) {
    int size = (int)bytes->size;
    comm_broadcast_fixed(comm, &size, sizeof size);
    if (comm->rank != 0)
        buffer_clear(bytes);
    extend_or_abort(comm, bytes, (size_t)size - bytes->size);
    comm_broadcast_fixed(comm, bytes->data, (size_t)size);
}

int64_t comm_sum(Comm *comm, int64_t mine) {
    if (comm->ranks == 1)
        return mine;
    int64_t sum;
    MPI_Request request;
    MPI_Iallreduce(&mine, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    return sum;
}

int comm_share_on_node(Comm *comm, const void *mine, size_t size, Buffer *all) {
    if (comm->ranks == 1) {
        memcpy(extend_or_abort(comm, all, size), mine, size);
        return 0;
    }
    /* Splitting has no form that does not spin, so first wait until all have come this far. */
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    sleep_until_complete(&request);
    MPI_Comm node;
    int place, count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &count);
    MPI_Iallgather(mine, (int)size, MPI_BYTE, extend_or_abort(comm, all, (size_t)count * size), (int)size,
                   MPI_BYTE, node, &request);
    sleep_until_complete(&request);
    MPI_Comm_free(&node);
    return place;
}

static void drain_queue(TransferQueue *queue) {
    while (queue->first) {
        if (!is_complete(queue->first))
            sleep_until_complete(&queue->first->request);
        Message message = remove_transfer(queue, &queue->first);
        buffer_free(&message.body);
    }
}

void comm_close(Comm *comm) {
    drain_queue(&comm->outgoing);
    drain_queue(&comm->incoming);
    if (comm->uses_mpi)
        MPI_Finalize();
    free(comm);
}

/* MPICH's launcher drops what it has not yet read from a rank that aborts: the very words that say why. */
static void let_launcher_read(int stream) {
    const double deadline = clock_now() + 0.5;
    for (int unread; ioctl(stream, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline;)
        clock_sleep(COMM_LONGEST_PAUSE);
}

void comm_abort(Comm *comm, int code) {
    let_launcher_read(STDOUT_FILENO);
    let_launcher_read(STDERR_FILENO);
    if (comm->uses_mpi)
        MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}
