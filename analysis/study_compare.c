/* Whether two results are of the same work, and whether they came to the same answers. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/study.h"
#include "common/text.h"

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

static bool same_status(const Row *this, const Row *that, Error *error) {
    return this->status == that->status || fail(error, "building %s is %s, not %s", this->id,
                                                status_names[this->status], status_names[that->status]);
}

static bool same_count(const char *id, const char *name, int64_t this, int64_t that, Error *error) {
    return this == that || fail(error, "building %s has %" PRId64 " %s, not %" PRId64, id, this, name, that);
}

static bool same_number(const char *id, const char *name, double this, double that, Error *error) {
    return this == that || (isnan(this) && isnan(that)) ||
           fail(error, "building %s has %s %s, not %s", id, name, text_number(this).text,
                text_number(that).text);
}

static bool same_answer(const char *id, const Answer *this, const Answer *that, Error *error) {
    return same_count(id, "cells", this->cells, that->cells, error) &&
           same_count(id, "sweeps", this->sweeps, that->sweeps, error) &&
           same_number(id, "mean_temp", this->mean_temp, that->mean_temp, error) &&
           same_number(id, "std_temp", this->std_temp, that->std_temp, error) &&
           same_number(id, "pct_above_18", this->pct_above_18, that->pct_above_18, error) &&
           same_number(id, "pct_below_15", this->pct_below_15, that->pct_below_15, error) &&
           (memcmp(this->counts, that->counts, sizeof this->counts) == 0 ||
            fail(error, "building %s has another histogram", id));
}

bool study_same_table(const Results *these, const Results *those, Error *error) {
    if (!same_list(these, those, error))
        return false;
    for (size_t k = 0; k < these->row_count; k++) {
        const Row *this = &these->rows[k], *that = &those->rows[k];
        if (!same_status(this, that, error) ||
            (this->status == STATUS_SOLVED && !same_answer(this->id, &this->answer, &that->answer, error)))
            return false;
    }
    return true;
}

/* Equal IDs can name different plans. Their stamps would not tell, since a copy on another cluster has
 * new ones, but their cells and sweeps do. The steady solver's iterations may differ between kernels. */
bool study_same_work(const Results *these, const Results *those, Error *error) {
    if (!settings_agree(&these->settings, &those->settings, error) || !same_list(these, those, error))
        return false;
    for (size_t k = 0; k < these->row_count; k++) {
        const Row *this = &these->rows[k], *that = &those->rows[k];
        if (this->status == STATUS_PENDING || that->status == STATUS_PENDING)
            continue;
        if (!same_status(this, that, error) ||
            !same_count(this->id, "cells", this->answer.cells, that->answer.cells, error))
            return false;
        if (these->settings.method != METHOD_STEADY &&
            !same_count(this->id, "sweeps", this->answer.sweeps, that->answer.sweeps, error))
            return false;
    }
    return true;
}
