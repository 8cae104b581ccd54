#include "results/resume.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "results/plan_check.h"

/* Rows that the user must hear about. */
typedef struct {
    size_t count;
    const char *first;
} FlaggedRows;

static void flag(FlaggedRows *rows, const char *id) {
    if (rows->count++ == 0)
        rows->first = id;
}

static bool check_none_dropped(const Results *wanted, const Results *earlier, const IdIndex *index,
                               const char *path, Error *error) {
    FlaggedRows dropped = {0};
    for (size_t k = 0; k < earlier->row_count; k++)
        if (earlier->rows[k].status == STATUS_SOLVED && id_index_find(index, earlier->rows[k].id) < 0)
            flag(&dropped, earlier->rows[k].id);
    if (dropped.count == 0)
        return true;
    const Listing *was = &earlier->listing, *is = &wanted->listing;
    char shards[96] = "";
    if (was->shard != is->shard || was->shards != is->shards)
        snprintf(shards, sizeof shards, " It holds --shard %d/%d, not %d/%d.", was->shard, was->shards,
                 is->shard, is->shards);
    return fail(error,
                "resuming %s would drop %zu solved building%s that this ID list lacks, such as '%s'.%s "
                "Use the earlier list or a longer one, or choose another output.",
                path, dropped.count, text_plural(dropped.count), dropped.first, shards);
}

static bool carry_runs(Results *wanted, const Results *earlier, Error *error) {
    for (size_t k = 0; k < earlier->run_count; k++)
        if (!results_add_run(wanted, &earlier->runs[k], error))
            return false;
    for (size_t k = 0; k < earlier->worker_count; k++)
        if (!results_add_worker(wanted, &earlier->workers[k], error))
            return false;
    return true;
}

/* A row whose plan cannot be read is kept: solving it again could only trade an answer for a failure, and a
 * mistyped folder would do that to every row. */
static bool carry_rows(Results *wanted, const Results *earlier, const IdIndex *index, const Source *source,
                       Notify *notify, Error *error) {
    PlanVerdict *verdicts = plan_check(earlier, source, notify, error);
    FlaggedRows changed = {0}, unproven = {0};
    bool ok = verdicts != NULL;
    for (size_t k = 0; ok && k < earlier->row_count; k++) {
        Row row = earlier->rows[k];
        if (row.status != STATUS_SOLVED)
            continue;
        if (verdicts[k].match == PLAN_DIFFERENT || verdicts[k].match == PLAN_UNPROVEN) {
            flag(verdicts[k].match == PLAN_DIFFERENT ? &changed : &unproven, row.id);
            continue;
        }
        if (verdicts[k].match == PLAN_SAME && row.plan_hash != 0) { /* the next resume need not read it */
            row.input_stamp = verdicts[k].stamp;
            row.input_location = verdicts[k].location;
        }
        const size_t place = (size_t)id_index_find(index, row.id);
        row.list_index = wanted->rows[place].list_index;
        ok = results_set_row(wanted, place, &row, error);
    }
    free(verdicts);
    if (ok && changed.count > 0)
        notify("solving again %zu building%s whose files have changed, such as '%s'.", changed.count,
               text_plural(changed.count), changed.first);
    if (ok && unproven.count > 0)
        notify("solving again %zu building%s whose files have changed or moved, such as '%s': version 0.1.0 "
               "recorded only their sizes and times.",
               unproven.count, text_plural(unproven.count), unproven.first);
    return ok;
}

/* The master solves again the rows that lack wanted rooms, and they keep their answers until then. */
static void mention_rooms(const Results *wanted, const char *path, Notify *notify) {
    const Counts counts = results_count(wanted);
    const size_t lacking = counts.solved - counts.with_rooms;
    if (wanted->settings.rooms && lacking > 0)
        notify("solving again %zu building%s whose rooms are not recorded.", lacking, text_plural(lacking));
    if (!wanted->settings.rooms && counts.with_rooms > 0 && counts.pending > 0)
        notify(
            "warning: %s has the rooms of %zu building%s, and keeps them, but the other buildings get none. "
            "Add --rooms to record theirs too.",
            path, counts.with_rooms, text_plural(counts.with_rooms));
}

bool resume_carry_over(Results *wanted, const Results *earlier, const Source *source, const char *path,
                       Notify *notify, Error *error) {
    if (!results_check_distinct(earlier, path, error))
        return false;
    if (!settings_agree(&earlier->settings, &wanted->settings, error))
        return fail(error,
                    "%s was made with %s. Resume it with the same settings, or start again with --overwrite.",
                    path, error->message);
    IdIndex index = {0};
    const bool ok =
        results_index(wanted, &index, error) && check_none_dropped(wanted, earlier, &index, path, error) &&
        carry_runs(wanted, earlier, error) && carry_rows(wanted, earlier, &index, source, notify, error);
    id_index_free(&index);
    if (ok)
        mention_rooms(wanted, path, notify);
    return ok;
}
