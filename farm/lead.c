/* The master's side of rank 0: turns orders into letters, and letters into news. */
#include "common/clock.h"
#include "common/message.h"
#include "farm/state.h"

/* How long the ranks get to answer. After a signal there is a second in all, for END and QUIT; a rank
 * that answers late costs only its last rows, its memory figure and a tidy end of MPI. */
static const double HURRIED_SECONDS = 0.4, PATIENT_SECONDS = 3;

static double round_time(const Farm *farm) {
    return clock_now() - farm->station.zero;
}

static void send_order(void *context, const Order *order) {
    Farm *farm = context;
    const int rank = farm->workers[order->worker].rank;
    const Heading heading = {farm->round, order->worker - farm->peers[rank].first_worker};
    if (order->kind == ORDER_RECALL) {
        letter_send(farm->post, rank, LETTER_RECALL, heading, &order->count, sizeof order->count);
    } else if (order->kind == ORDER_CANCEL) {
        letter_send(farm->post, rank, LETTER_CANCEL, heading, NULL, 0);
    } else {
        Buffer body = letter_begin(heading);
        for (size_t k = 0; k < order->count; k++) {
            const char *id = master_id(farm->master, order->tasks[k]);
            buffer_append(&body, &order->tasks[k], sizeof *order->tasks);
            buffer_append(&body, id, strlen(id) + 1);
        }
        post_send(farm->post, rank, LETTER_SOLVE, &body);
    }
}

static void hear_rows(Farm *farm, int worker, const char *at, size_t size) {
    for (const char *end = at + size; at < end;) {
        uint32_t task;
        Row row;
        at = row_unpack(at, &task, &row);
        master_row(farm->master, worker, task, &row);
    }
}

static void hear_halt(Farm *farm, const char *reason) {
    farm->halted = true;
    if (*reason && !farm->faulted) {
        farm->faulted = true;
        error_set(&farm->fault, "%s", reason);
    }
}

static void hear_answer(Farm *farm, int rank) {
    farm->awaited -= farm->peers[rank].awaited;
    farm->peers[rank].awaited = false;
}

static void hear_end(Farm *farm, int rank, int64_t peak_memory) {
    for (int k = farm->peers[rank].first_worker; k < farm->worker_count && farm->workers[k].rank == rank; k++)
        farm->peak_memory[k] = peak_memory;
    hear_answer(farm, rank);
}

void farm_hear(Farm *farm, const Letter *letter) {
    const Heading heading = letter_heading(letter);
    const int worker = farm->peers[letter->from].first_worker + heading.solver;
    const void *content = letter_content(letter);
    const size_t size = letter_content_size(letter);
    if (letter->tag == LETTER_HALT)
        hear_halt(farm, content);
    else if (letter->tag == LETTER_GONE)
        hear_answer(farm, letter->from);
    else if (!farm->master || heading.round != farm->round)
        return;
    else if (letter->tag == LETTER_ROWS)
        hear_rows(farm, worker, content, size);
    else if (letter->tag == LETTER_RETURNED)
        master_returned(farm->master, worker, content, size / sizeof(uint32_t));
    else if (letter->tag == LETTER_CANCELLED)
        master_cancelled(farm->master, worker, round_time(farm));
    else
        hear_end(farm, letter->from, *(const int64_t *)content);
}

static void tell_all(Farm *farm, LetterKind kind) {
    for (int rank = 0; rank < farm_ranks(farm); rank++)
        letter_send(farm->post, rank, kind, (Heading){farm->round}, NULL, 0);
    farm->last_news = clock_now();
}

static double patience(const Farm *farm) {
    return farm->halted ? HURRIED_SECONDS : PATIENT_SECONDS;
}

/* Returns a rank that has not answered in time, or -1. */
static int ask_all(Farm *farm, LetterKind kind) {
    farm->awaited = farm_ranks(farm);
    for (int rank = 0; rank < farm_ranks(farm); rank++)
        farm->peers[rank].awaited = true;
    tell_all(farm, kind);
    const double asked = clock_now();
    for (farm_turn(farm); farm->awaited > 0 && clock_now() - asked < patience(farm); farm_turn(farm))
        farm_rest(farm);
    farm->awaited = 0;
    for (int rank = 0; rank < farm_ranks(farm); rank++)
        if (farm->peers[rank].awaited)
            return rank;
    return -1;
}

static MasterState direct(Farm *farm) {
    for (;; farm_rest(farm)) {
        farm_turn(farm);
        if (farm->halted || post_broken(farm->post))
            return MASTER_WORKING;
        const MasterState state = master_direct(farm->master, round_time(farm), send_order, farm);
        if (state != MASTER_WORKING)
            return state;
    }
}

RoundEnd farm_lead(Farm *farm, Master *master, Error *error) {
    farm->master = master;
    farm->round++;
    memset(farm->peak_memory, 0, (size_t)farm->worker_count * sizeof *farm->peak_memory);
    farm->station.zero = clock_now();
    tell_all(farm, LETTER_BEGIN);
    const MasterState state = direct(farm);
    ask_all(farm, LETTER_END);
    farm->master = NULL;

    if (state == MASTER_DESERTED)
        message("no worker answers any more.");
    if (post_broken(farm->post)) {
        (void)fail_memory(error);
        return ROUND_FAILED;
    }
    if (farm->faulted) {
        *error = farm->fault;
        return ROUND_FAILED;
    }
    return state == MASTER_FINISHED ? ROUND_FINISHED : ROUND_STOPPED;
}

const int64_t *farm_peak_memory(const Farm *farm) {
    return farm->peak_memory;
}

int farm_dismiss(Farm *farm) {
    return ask_all(farm, LETTER_QUIT);
}
