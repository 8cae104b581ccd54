/* The start of a job, where a rank that left alone on an error would hang the others: every step ends
 * with all ranks agreeing on it. */
#include <stdlib.h>

#include "common/message.h"
#include "common/model/ids.h"
#include "farm/state.h"

/* Collective. Rank 0 prints each distinct one of all ranks' `texts`, which are each ended by NUL, and
 * learns whether there were any. */
static bool say_once(Farm *farm, const Buffer *texts, const char *prefix) {
    Buffer all = {0};
    post_gather(farm->post, texts, &all);
    IdIndex said = {0};
    for (const char *text = all.data; text < all.data + all.size; text += strlen(text) + 1) {
        if (id_index_find(&said, text) >= 0)
            continue;
        message("%s%s", prefix, text);
        Error only_repeats;
        (void)id_index_add(&said, text, 0, &only_repeats);
    }
    const bool any = all.size > 0;
    id_index_free(&said);
    buffer_free(&all);
    return any;
}

bool farm_agree(Farm *farm, bool ok, const Error *error) {
    Buffer complaint = {0}, verdict = {0};
    if (!ok)
        buffer_append(&complaint, error->message, strlen(error->message) + 1);
    if (!say_once(farm, &complaint, "") && ok)
        buffer_printf(&verdict, "go");
    post_broadcast(farm->post, &verdict);
    const bool agreed = verdict.size > 0;
    buffer_free(&complaint);
    buffer_free(&verdict);
    return agreed;
}

/* Collective. */
static bool hire_crew(Farm *farm, const char *sample, Error *error) {
    Buffer id = {0}, views = {0};
    if (farm_rank(farm) == 0)
        buffer_printf(&id, "%s", sample);
    post_broadcast(farm->post, &id);
    View view;
    crew_survey(&farm->crew, buffer_text(&id), &view);
    const int place = post_share_on_node(farm->post, &view, sizeof view, &views);
    const bool ok =
        crew_hire(&farm->crew, (const View *)views.data, (int)(views.size / sizeof view), place, error) &&
        station_open(&farm->station, farm->post, &farm->crew, error);
    buffer_free(&id);
    buffer_free(&views);
    return ok;
}

/* Collective. */
static bool list_workers(Farm *farm, Error *error) {
    Buffer mine = {0};
    for (int k = 0; k < farm->crew.count; k++)
        buffer_append(&mine, &farm->crew.solvers[k]->info, sizeof(WorkerInfo));
    post_gather(farm->post, &mine, &farm->roster);
    const bool whole = !mine.failed;
    buffer_free(&mine);
    if (farm_rank(farm) != 0)
        return whole || fail_memory(error);
    farm->workers = (const WorkerInfo *)farm->roster.data;
    farm->worker_count = (int)(farm->roster.size / sizeof(WorkerInfo));
    farm->peak_memory = calloc((size_t)farm->worker_count + 1, sizeof(int64_t));
    farm->peers = calloc((size_t)farm_ranks(farm), sizeof(Peer));
    if (!whole || !farm->peak_memory || !farm->peers)
        return fail_memory(error);
    for (int k = farm->worker_count; k-- > 0;)
        farm->peers[farm->workers[k].rank].first_worker = k;
    return farm->worker_count > 0 ||
           fail(error,
                "no rank is left to solve. Put the plans where the other nodes can read them, or leave "
                "out --dedicated-master.");
}

bool farm_hire(Farm *farm, const Job *job, const Wish *wish, const char *sample) {
    farm->crew.job = job;
    farm->crew.wish = wish;
    Error error;
    const bool hired = hire_crew(farm, sample, &error);
    say_once(farm, &farm->crew.notes, "warning: ");
    farm->hired = farm_agree(farm, hired, &error) && farm_agree(farm, list_workers(farm, &error), &error);
    return farm->hired;
}

const WorkerInfo *farm_workers(const Farm *farm, int *count) {
    *count = farm->worker_count;
    return farm->workers;
}
