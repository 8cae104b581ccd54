#include "cli/plan_sample.h"

#include "cli/place.h"
#include "common/text.h"
#include "plans/source.h"

/* Some tens of milliseconds of loading. */
enum { ENOUGH_CELLS = 1 << 23 };

void plan_sample_choose(PlanSample *sample, const IdList *list, Shard shard) {
    const size_t size = shard_size(shard, list->count);
    sample->count = size < SAMPLE_PLANS ? (int)size : SAMPLE_PLANS;
    for (int k = 0; k < sample->count; k++) {
        const size_t place = k == 0 ? 0 : (size_t)k * (size - 1) / (size_t)(sample->count - 1);
        text_copy(sample->ids[k], sizeof sample->ids[k], list->ids[shard_place(shard, place)]);
    }
}

SampleHashes plan_sample_hash(const PlanSample *sample, Source *source) {
    const Settings as_filed = settings_default(METHOD_JACOBI, STOP_CHANGE);
    Error unread;
    /* Only a folder can hold a pipe, and only a folder costs nothing to open again. */
    Source *reader = place_of(source->name).is_folder ? source_open(source->name, PIPES_REFUSED, &unread)
                                                      : source_retain(source);
    SampleHashes hashes = {0};
    Plan plan = {0};
    int64_t cells = 0;
    for (int k = 0; reader && k < sample->count && cells < ENOUGH_CELLS; k++) {
        if (source_load(reader, sample->ids[k], &as_filed, &plan, &unread)) {
            hashes.of[k] = plan.hash;
            cells += (int64_t)plan.rows * plan.cols;
        }
    }
    plan_free(&plan);
    source_release(reader);
    return hashes;
}
