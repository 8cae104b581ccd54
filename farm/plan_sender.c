#include "farm/plan_sender.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/list.h"
#include "common/machine.h"
#include "master/plan_reader.h"

/* No read starts while the plans without a receipt are charged BUDGET_BYTES, or those of its rank RANK_BYTES.
 * A plan is charged its size, up to a quarter of the budget; a large one that much while it is read. So at
 * most four very large plans are in memory, and one for each rank. */
enum { BUDGET_BYTES = 128 << 20, RANK_BYTES = 4 << 20, LARGEST_CHARGE = BUDGET_BYTES / 4 };

/* Reads at once. They mostly wait, so even one core has several. After STALL_SECONDS a read stops counting,
 * so that a file which never answers holds up no other. */
enum { FEWEST_READS = 4, MOST_READS = 16, MOST_STALLED = 32 };
static const double STALL_SECONDS = 1;

/* A plan takes whole blocks of the window, side by side. Most real plans take one. */
enum { BLOCK_BYTES = 16 << 10, WINDOW_BLOCKS = PLAN_WINDOW_BYTES / BLOCK_BYTES };

/* A plan that is not yet sent: in its recipient's queue, or being read. */
typedef struct {
    Link link;
    int rank;
    MessageHeader header;
    uint32_t task;
    bool large;
    PlanRead *read;
    double since; /* the read began */
    char id[];
} OutgoingPlan;

typedef struct {
    Link turn; /* while it has a queue */
    List queue;
    size_t charged;
    bool full; /* by its last receipts */
} Recipient;

struct PlanSender {
    Comm *comm;
    Window *window;
    PlanReader *reader;
    int most_reads;
    List turns, reading;
    size_t charged;
    bool block_taken[WINDOW_BLOCKS];
    Recipient recipients[]; /* by rank */
};

static OutgoingPlan *outgoing_of(Link *link) {
    return CONTAINER_OF(link, OutgoingPlan, link);
}

static size_t charge_for(size_t size) {
    return size < LARGEST_CHARGE ? size : LARGEST_CHARGE;
}

static void charge(PlanSender *sender, int rank, size_t bytes) {
    sender->charged += bytes;
    sender->recipients[rank].charged += bytes;
}

static void refund(PlanSender *sender, int rank, size_t bytes) {
    sender->charged -= bytes;
    sender->recipients[rank].charged -= bytes;
}

static size_t blocks_for(size_t size) {
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

/* Takes the first that will do, so that the window's other pages are never touched. */
static bool take_blocks(PlanSender *sender, PlanNotice *notice) {
    const size_t count = blocks_for(notice->size);
    for (size_t block = 0, run = 0; block < WINDOW_BLOCKS; block++) {
        run = sender->block_taken[block] ? 0 : run + 1;
        if (run == count) {
            memset(sender->block_taken + block + 1 - count, true, count);
            notice->offset = (block + 1 - count) * BLOCK_BYTES;
            return true;
        }
    }
    return false;
}

static void enqueue(PlanSender *sender, OutgoingPlan *plan, void (*insert)(List *list, Link *item)) {
    Recipient *recipient = &sender->recipients[plan->rank];
    if (!recipient->queue.first)
        list_append(&sender->turns, &recipient->turn);
    insert(&recipient->queue, &plan->link);
}

/* Its recipient goes to the back of the line. */
static void dequeue(PlanSender *sender, OutgoingPlan *plan) {
    Recipient *recipient = &sender->recipients[plan->rank];
    list_remove(&recipient->queue, &plan->link);
    list_remove(&sender->turns, &recipient->turn);
    if (recipient->queue.first)
        list_append(&sender->turns, &recipient->turn);
}

static bool start_read(PlanSender *sender, OutgoingPlan *plan) {
    Buffer bytes = protocol_begin(plan->header);
    buffer_extend(&bytes, sizeof(PlanNotice));
    plan->read = plan_reader_start(sender->reader, plan->id, plan->large, &bytes);
    buffer_free(&bytes);
    if (!plan->read)
        return false;
    plan->since = clock_now();
    dequeue(sender, plan);
    list_append(&sender->reading, &plan->link);
    charge(sender, plan->rank, plan->large ? LARGEST_CHARGE : 0);
    return true;
}

static void end_read(PlanSender *sender, OutgoingPlan *plan) {
    refund(sender, plan->rank, plan->large ? LARGEST_CHARGE : 0);
    plan_read_release(plan->read);
    plan->read = NULL;
}

static void send_plan(PlanSender *sender, const OutgoingPlan *plan) {
    Buffer body = plan_read_take(plan->read);
    if (!body.failed) {
        PlanNotice notice = {.task = plan->task, .size = body.size - PLAN_MESSAGE_START};
        notice.in_window = sender->window && take_blocks(sender, &notice);
        memcpy(body.data + sizeof(MessageHeader), &notice, sizeof notice);
        charge(sender, plan->rank, charge_for(notice.size));
        if (notice.in_window) {
            window_write(sender->window, notice.offset, body.data + PLAN_MESSAGE_START, notice.size);
            body.size = PLAN_MESSAGE_START;
        }
    }
    comm_send(sender->comm, plan->rank, MESSAGE_PLAN, &body);
}

/* Returns how many of the remaining reads count towards the limit. */
static int finish_reads(PlanSender *sender) {
    const double stalled_before = clock_now() - STALL_SECONDS;
    int counted = 0, stalled = 0;
    for (Link *link = sender->reading.first, *next; link; link = next) {
        next = link->next;
        OutgoingPlan *plan = outgoing_of(link);
        const ReadState state = plan_read_state(plan->read);
        if (state == READ_UNDER_WAY) {
            counted += plan->since > stalled_before || stalled++ >= MOST_STALLED;
            continue;
        }
        list_remove(&sender->reading, link);
        if (state == READ_DONE) {
            send_plan(sender, plan);
            end_read(sender, plan);
            free(plan);
        } else {
            end_read(sender, plan);
            plan->large = true;
            enqueue(sender, plan, list_prepend);
        }
    }
    return counted;
}

static OutgoingPlan *next_to_read(const PlanSender *sender) {
    for (Link *link = sender->turns.first; link && sender->charged < BUDGET_BYTES; link = link->next) {
        const Recipient *recipient = CONTAINER_OF(link, Recipient, turn);
        if (!recipient->full && recipient->charged < RANK_BYTES)
            return outgoing_of(recipient->queue.first);
    }
    return NULL;
}

bool plan_sender_poll(PlanSender *sender, Error *error) {
    OutgoingPlan *plan;
    for (int reads = finish_reads(sender); reads < sender->most_reads && (plan = next_to_read(sender));
         reads++)
        if (!start_read(sender, plan))
            return reads > 0 ||
                   fail(error, "rank 0 cannot start a thread to read plans. Ask for fewer with --threads.");
    return true;
}

PlanSender *plan_sender_open(Comm *comm, Window *window, Source *source, Event *news, Error *error) {
    PlanSender *sender = calloc(1, sizeof *sender + (size_t)comm_ranks(comm) * sizeof(Recipient));
    PlanReader *reader = sender || fail_memory(error) ? plan_reader_open(source, news, error) : NULL;
    if (!reader) {
        free(sender);
        return NULL;
    }
    const int cpus = machine_cpus();
    sender->comm = comm;
    sender->window = window;
    sender->reader = reader;
    sender->most_reads = cpus < FEWEST_READS ? FEWEST_READS : cpus > MOST_READS ? MOST_READS : cpus;
    return sender;
}

bool plan_sender_add(PlanSender *sender, int rank, MessageHeader header, uint32_t task, const char *id,
                     Error *error) {
    const size_t id_bytes = strlen(id) + 1;
    OutgoingPlan *plan = malloc(sizeof *plan + id_bytes);
    if (!plan)
        return fail_memory(error);
    *plan = (OutgoingPlan){.rank = rank, .header = header, .task = task};
    memcpy(plan->id, id, id_bytes);
    enqueue(sender, plan, list_append);
    return true;
}

static void drop_from(PlanSender *sender, List *list, int rank, TaskSelection tasks) {
    List all = *list;
    *list = (List){0};
    for (Link *link; (link = list_pop(&all));) {
        OutgoingPlan *plan = outgoing_of(link);
        if (plan->rank != rank || !protocol_selects(tasks, plan->header.worker, plan->task)) {
            list_append(list, link);
            continue;
        }
        if (plan->read)
            end_read(sender, plan);
        free(plan);
    }
}

void plan_sender_drop(PlanSender *sender, int rank, TaskSelection tasks) {
    Recipient *recipient = &sender->recipients[rank];
    const bool had_turn = recipient->queue.first;
    drop_from(sender, &recipient->queue, rank, tasks);
    if (had_turn && !recipient->queue.first)
        list_remove(&sender->turns, &recipient->turn);
    drop_from(sender, &sender->reading, rank, tasks);
}

void plan_sender_receipts(PlanSender *sender, const Message *message) {
    const PlanReceipts *receipts = protocol_payload(message);
    const size_t count = (protocol_payload_size(message) - sizeof *receipts) / sizeof(PlanNotice);
    sender->recipients[message->from].full = receipts->full;
    for (const PlanNotice *notice = receipts->notices; notice < receipts->notices + count; notice++) {
        refund(sender, message->from, charge_for(notice->size));
        if (notice->in_window)
            memset(sender->block_taken + notice->offset / BLOCK_BYTES, false, blocks_for(notice->size));
    }
}

/* It holds no blocks, since a job with a window ends at a death. */
void plan_sender_forget(PlanSender *sender, int rank) {
    plan_sender_drop(sender, rank, ALL_TASKS);
    refund(sender, rank, sender->recipients[rank].charged);
}

void plan_sender_close(PlanSender *sender) {
    if (!sender)
        return;
    for (int rank = 0; rank < comm_ranks(sender->comm); rank++)
        plan_sender_drop(sender, rank, ALL_TASKS);
    plan_reader_close(sender->reader);
    free(sender);
}
