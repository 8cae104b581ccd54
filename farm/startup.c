/* The start of a job, where a rank that left alone on an error would hang the others: every step ends
 * with all ranks agreeing on it. */
#include <stdlib.h>

#include "common/formats/sentence.h"
#include "common/message.h"
#include "common/model/ids.h"
#include "common/version.h"
#include "farm/state.h"

#define SAME_BUILD_REMEDY "Launch the same build on every rank, or " FARM_ALONE_REMEDY
#define MISTAKE_GREETING "another rank has a mistake on its command line: "

/* Collective. Rank 0 prints each distinct one of all ranks' `texts`, which are each ended by NUL, and
 * learns whether there were any. */
static bool say_once(Farm *farm, const Buffer *texts, const char *prefix) {
    Buffer all = {0};
    comm_gather(farm->comm, texts, &all);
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

/* Collective. Returns rank 0's `go`. */
static bool share_verdict(Farm *farm, bool go) {
    Buffer verdict = {0};
    if (go)
        buffer_printf(&verdict, "go");
    comm_broadcast(farm->comm, &verdict);
    const bool agreed = verdict.size > 0;
    buffer_free(&verdict);
    return agreed;
}

bool farm_agree(Farm *farm, bool ok, const Error *error) {
    Buffer complaint = {0};
    if (!ok)
        buffer_append(&complaint, error->message, strlen(error->message) + 1);
    const bool any = say_once(farm, &complaint, "");
    buffer_free(&complaint);
    return share_verdict(farm, ok && !any);
}

/* The digest covers the byte order, and the sizes of the structures that travel. */
static Sentence describe_build(void) {
    const size_t sizes[] = {sizeof(Row), sizeof(WorkerInfo), sizeof(Inventory), sizeof(Settings)};
    const uint64_t digest = id_hash((Slice){(const char *)sizes, (const char *)sizes + sizeof sizes});
    return sentence("heatfarm " HEATFARM_VERSION " (protocol %d.%08x)", PROTOCOL_VERSION, (unsigned)digest);
}

/* Every build must keep this exchange as it is: a gather of texts, and a verdict. Protocol 1 takes it for
 * farm_agree(), so its ranks send nothing, and its rank 0 prints a greeting as a complaint. */
bool farm_greet(Farm *farm) {
    const Sentence build = describe_build();
    Buffer mine = {0}, all = {0};
    buffer_printf(&mine, "another rank runs %s. " SAME_BUILD_REMEDY "%c", build.text, '\0');
    comm_gather(farm->comm, &mine, &all);
    const char *greeting = buffer_text(&all);
    int alike = 0;
    for (; *greeting && strcmp(greeting, buffer_text(&mine)) == 0; greeting += mine.size)
        alike++;
    if (strncmp(greeting, MISTAKE_GREETING, strlen(MISTAKE_GREETING)) == 0) {
        message("on rank %d: %s", alike, greeting + strlen(MISTAKE_GREETING));
        comm_abort(farm->comm, FARM_EXIT_MISUSED);
    }
    if (farm_rank(farm) == 0 && alike < farm_ranks(farm))
        message("rank 0 runs %s, but %s", build.text,
                *greeting ? greeting : "another rank runs an older build. " SAME_BUILD_REMEDY);
    buffer_free(&mine);
    buffer_free(&all);
    return share_verdict(farm, alike == farm_ranks(farm));
}

void farm_refuse(Farm *farm, const char *mistake) {
    Buffer mine = {0}, all = {0};
    buffer_printf(&mine, MISTAKE_GREETING "%s%c", mistake, '\0');
    comm_gather(farm->comm, &mine, &all);
    buffer_free(&mine);
    buffer_free(&all);
    share_verdict(farm, false);
}

void farm_broadcast(Farm *farm, void *bytes, size_t size) {
    comm_broadcast_fixed(farm->comm, bytes, size);
}

void farm_gather(Farm *farm, const Buffer *mine, Buffer *all) {
    comm_gather(farm->comm, mine, all);
}

/* Collective. */
static bool open_workers(Farm *farm, const char *sample, Error *error) {
    Buffer id = {0}, all = {0};
    if (farm_rank(farm) == 0)
        buffer_printf(&id, "%s", sample);
    comm_broadcast(farm->comm, &id);
    Inventory mine;
    worker_set_take_inventory(&farm->set, buffer_text(&id), &mine);
    JobSize *size = &farm->set.job_size;
    size->buildings = comm_sum(farm->comm, farm->set.request->buildings);
    size->threads = comm_sum(farm->comm, mine.solves && mine.gpu_count == 0 ? mine.threads : 0);
    const int place = comm_share_on_node(farm->comm, &mine, sizeof mine, &all);
    const bool ok =
        worker_set_open(&farm->set, (const Inventory *)all.data, (int)(all.size / sizeof mine), place, error);
    buffer_free(&id);
    buffer_free(&all);
    return ok;
}

/* Collective. */
static bool list_workers(Farm *farm, Error *error) {
    Buffer mine = {0}, all = {0};
    worker_set_describe(&farm->set, &mine);
    comm_gather(farm->comm, &mine, &all);
    farm->cpu_threads = comm_sum(farm->comm, farm->set.cpu_threads);
    bool ok = !mine.failed || fail_memory(error);
    if (ok && farm_rank(farm) == 0)
        ok = master_loop_open(&farm->master_loop, &farm->worker_loop, &all, error) &&
             (farm->master_loop.worker_count > 0 ||
              fail(error, "no rank is left to solve. Put the plans where the other nodes can read them, or "
                          "leave out --dedicated-master."));
    buffer_free(&mine);
    buffer_free(&all);
    return ok;
}

bool farm_start(Farm *farm, const Job *job, const ResourceRequest *request, const char *sample) {
    farm->set.job = job;
    farm->set.request = request;
    Error error;
    const bool opened = open_workers(farm, sample, &error);
    say_once(farm, &farm->set.warnings, "warning: ");
    farm->started = farm_agree(farm, opened, &error) && farm_agree(farm, list_workers(farm, &error), &error);
    return farm->started;
}
