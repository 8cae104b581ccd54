/* Dealing GPUs on described nodes. A rank is a string of the cards that it sees, in its own order;
 * "-" is a rank that does not solve. */
#include "check.h"
#include "common/buffer.h"
#include "worker/deal.h"

enum { RANKS = 8 };

/* Checks the cards that each rank gets, with '|' between ranks, and returns the last rank's deal. */
static Deal check_deal(const char *const *seen, const char *expected) {
    View *views = calloc(RANKS, sizeof *views);
    CHECK(views != NULL);
    int ranks = 0;
    for (; seen[ranks]; ranks++) {
        View *view = &views[ranks];
        *view = (View){.solves = seen[ranks][0] != '-', .threads = 2};
        CPU_SET((size_t)ranks / 2, &view->cpus);
        for (const char *card = seen[ranks]; view->solves && *card; card++)
            view->cards[view->card_count++].uuid[15] = (uint8_t)*card;
    }
    Buffer got = {0};
    Deal deal = {0};
    Error error;
    for (int rank = 0; rank < ranks; rank++) {
        CHECK_OK(deal_node(&deal, views, ranks, rank, &error), error);
        buffer_printf(&got, "%s", rank ? "|" : "");
        for (int k = 0; k < deal.card_count; k++)
            buffer_append(&got, &seen[rank][deal.ordinals[k]], 1);
    }
    CHECK_TEXT(buffer_text(&got), expected);
    buffer_free(&got);
    free(views);
    return deal;
}

#define NODE(...) ((const char *const[]){__VA_ARGS__, NULL})

static void one_rank_drives_every_card(void) {
    CHECK(check_deal(NODE("abcd"), "abcd").node_cards == 4);
}

static void ranks_that_see_all_cards_share_them_evenly(void) {
    CHECK(check_deal(NODE("ab", "ab"), "a|b").idle_ranks == 0);
    check_deal(NODE("abcde", "abcde"), "ace|bd");
    check_deal(NODE("ab", "ba"), "a|b");
}

static void cards_that_are_each_called_zero_are_told_apart(void) {
    CHECK(check_deal(NODE("a", "b", "c"), "a|b|c").node_cards == 3);
}

static void no_card_gets_two_ranks(void) {
    CHECK(check_deal(NODE("a", "a", "a", "a"), "a|||").idle_ranks == 3);
    CHECK(check_deal(NODE("a", "a", "b", "b"), "a||b|").idle_ranks == 2);
    CHECK(check_deal(NODE("", "a"), "|a").idle_ranks == 1);
}

static void a_rank_with_no_choice_is_not_left_out(void) {
    check_deal(NODE("ab", "a"), "b|a");
}

static void a_dedicated_master_takes_no_card_and_is_not_idle(void) {
    CHECK(check_deal(NODE("-", "ab"), "|ab").idle_ranks == 0);
}

static void a_node_without_cards_counts_its_threads_and_cpus(void) {
    const Deal deal = check_deal(NODE("", "", "", "", "-"), "||||");
    CHECK(deal.node_cards == 0 && deal.idle_ranks == 0 && deal.node_threads == 8 && deal.node_cpus == 2);
}

int main(void) {
    RUN(one_rank_drives_every_card);
    RUN(ranks_that_see_all_cards_share_them_evenly);
    RUN(cards_that_are_each_called_zero_are_told_apart);
    RUN(no_card_gets_two_ranks);
    RUN(a_rank_with_no_choice_is_not_left_out);
    RUN(a_dedicated_master_takes_no_card_and_is_not_idle);
    RUN(a_node_without_cards_counts_its_threads_and_cpus);
}
