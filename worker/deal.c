#include "worker/deal.h"

#include <stdlib.h>
#include <string.h>

/* What the rank calls that card, or -1 if it does not see it. */
static int ordinal_in(const View *view, const Card *card) {
    for (int ordinal = 0; ordinal < view->card_count; ordinal++)
        if (memcmp(view->cards[ordinal].uuid, card->uuid, sizeof card->uuid) == 0)
            return ordinal;
    return -1;
}

static int count_viewers(const View *views, int ranks, const Card *card) {
    int viewers = 0;
    for (int rank = 0; rank < ranks; rank++)
        viewers += ordinal_in(&views[rank], card) >= 0;
    return viewers;
}

typedef struct {
    Card card;
    int viewers;
} Lot;

/* Lists each card once, those that fewest ranks see first: they leave the least choice. */
static int list_lots(Lot *lots, const View *views, int ranks) {
    int count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        for (int ordinal = 0; ordinal < views[rank].card_count; ordinal++) {
            const Card *card = &views[rank].cards[ordinal];
            if (count_viewers(views, rank, card) > 0)
                continue;
            const Lot lot = {*card, count_viewers(views, ranks, card)};
            int at = count++;
            for (; at > 0 && lots[at - 1].viewers > lot.viewers; at--)
                lots[at] = lots[at - 1];
            lots[at] = lot;
        }
    }
    return count;
}

static int poorest_viewer(const View *views, const int *held, int ranks, const Card *card) {
    int poorest = -1;
    for (int rank = 0; rank < ranks; rank++)
        if (ordinal_in(&views[rank], card) >= 0 && (poorest < 0 || held[rank] < held[poorest]))
            poorest = rank;
    return poorest;
}

static void count_ranks(Deal *deal, const View *views, const int *held, int ranks) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int rank = 0; rank < ranks; rank++) {
        if (!views[rank].solves)
            continue;
        CPU_OR(&cpus, &cpus, &views[rank].cpus);
        deal->node_threads += views[rank].threads;
        deal->idle_ranks += deal->node_cards > 0 && held[rank] == 0;
    }
    deal->node_cpus = CPU_COUNT(&cpus);
}

bool deal_node(Deal *deal, const View *views, int ranks, int rank, Error *error) {
    Lot *lots = calloc((size_t)ranks * CARD_LIMIT, sizeof *lots);
    int *held = calloc((size_t)ranks, sizeof *held);
    const bool ok = lots && held;
    if (ok) {
        *deal = (Deal){.node_cards = list_lots(lots, views, ranks)};
        for (int k = 0; k < deal->node_cards; k++) {
            const int owner = poorest_viewer(views, held, ranks, &lots[k].card);
            held[owner]++;
            if (owner == rank)
                deal->ordinals[deal->card_count++] = ordinal_in(&views[rank], &lots[k].card);
        }
        count_ranks(deal, views, held, ranks);
    }
    free(lots);
    free(held);
    return ok || fail_memory(error);
}
