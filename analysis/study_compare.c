/* Whether two results are of the same work. */
#include <string.h>

#include "analysis/study.h"
#include "common/text.h"
#include "results/agreement.h"

static bool same_list(const Results *these, const Results *those, Error *error) {
    const Listing *this = &these->listing, *that = &those->listing;
    if (this->shard != that->shard || this->shards != that->shards)
        return fail(error, "shard %d of %d, not %d of %d ('heatfarm merge' joins shards)", this->shard,
                    this->shards, that->shard, that->shards);
    if (these->row_count != those->row_count)
        return fail(error, "%zu building%s, not %zu", these->row_count, text_plural(these->row_count),
                    those->row_count);
    /* A merged file has no IDs for the shards that it lacks. */
    for (size_t k = 0; k < these->row_count; k++)
        if (*these->rows[k].id && *those->rows[k].id && strcmp(these->rows[k].id, those->rows[k].id) != 0)
            return fail(error, "row %zu is building %s, not %s", k + 1, these->rows[k].id, those->rows[k].id);
    return true;
}

static bool same_row(const Settings *settings, const Row *this, const Row *that, Error *error) {
    if (this->status == STATUS_PENDING || that->status == STATUS_PENDING)
        return true;
    if (this->status != that->status)
        return fail(error, "building %s is %s, not %s", this->id, status_names[this->status],
                    status_names[that->status]);
    return this->status != STATUS_SOLVED || agreement_of_rows(settings, this, that, error) ||
           fail(error, "building %s has %s", this->id, error->message);
}

bool study_same_work(const Results *these, const Results *those, Error *error) {
    bool same = settings_agree(&these->settings, &those->settings, error) && same_list(these, those, error);
    for (size_t k = 0; same && k < these->row_count; k++)
        same = same_row(&these->settings, &these->rows[k], &those->rows[k], error);
    return same;
}
