#include "results/columns.h"

#include <string.h>

#include "common/text.h"
#include "common/version.h"

_Static_assert(sizeof(Status) == sizeof(int32_t), "COLUMN_WORD takes an enumeration for an int32_t");

#define MEMBER(Struct, member) offsetof(Struct, member), sizeof(((Struct *)0)->member)

static const Column heading_columns[] = {
    {"format_version", COLUMN_INT32, MEMBER(Heading, format_version)},
    {"complete", COLUMN_INT32, MEMBER(Heading, complete)},
    {"method", COLUMN_WORD, MEMBER(Heading, settings.method), .words = method_names},
    {"stop", COLUMN_WORD, MEMBER(Heading, settings.stop), .words = stop_names},
    {"tol", COLUMN_REAL, MEMBER(Heading, settings.tol)},
    {"max_sweeps", COLUMN_INT32, MEMBER(Heading, settings.max_sweeps)},
    {"check_every", COLUMN_INT32, MEMBER(Heading, settings.check_every)},
    {"warm_wall", COLUMN_REAL, MEMBER(Heading, settings.warm_wall)},
    {"cold_wall", COLUMN_REAL, MEMBER(Heading, settings.cold_wall)},
    {"shard", COLUMN_INT32, MEMBER(Heading, listing.shard)},
    {"shards", COLUMN_INT32, MEMBER(Heading, listing.shards)},
    {"list_length", COLUMN_INT64, MEMBER(Heading, listing.list_length)},
    {"list_checksum", COLUMN_UINT32, MEMBER(Heading, listing.list_checksum)},
    {"source_length", COLUMN_INT64, MEMBER(Heading, listing.source_length), .optional = true},
};

static const Column building_columns[] = {
    {"building_id", COLUMN_TEXT, MEMBER(Row, id)},
    {"mean_temp", COLUMN_REAL, MEMBER(Row, answer.mean_temp), "degC"},
    {"std_temp", COLUMN_REAL, MEMBER(Row, answer.std_temp), "degC"},
    {"pct_above_18", COLUMN_REAL, MEMBER(Row, answer.pct_above_18), "percent"},
    {"pct_below_15", COLUMN_REAL, MEMBER(Row, answer.pct_below_15), "percent"},
    {"list_index", COLUMN_INT64, MEMBER(Row, list_index)},
    {"status", COLUMN_WORD, MEMBER(Row, status), .words = status_names},
    {"error", COLUMN_TEXT, MEMBER(Row, error)},
    {"stopped_by", COLUMN_WORD, MEMBER(Row, answer.stopped_by), .words = stopped_by_names},
    {"sweeps", COLUMN_INT64, MEMBER(Row, answer.sweeps)},
    {"cells", COLUMN_INT64, MEMBER(Row, answer.cells)},
    {"updates", COLUMN_INT64, MEMBER(Row, answer.updates)},
    {"input_stamp", COLUMN_UINT64, MEMBER(Row, input_stamp)},
    {"run", COLUMN_INT32, MEMBER(Row, run)},
    {"worker", COLUMN_INT32, MEMBER(Row, worker)},
    {"started", COLUMN_REAL, MEMBER(Row, started), "s"},
    {"load_seconds", COLUMN_REAL, MEMBER(Row, load_seconds), "s"},
    {"solve_seconds", COLUMN_REAL, MEMBER(Row, solve_seconds), "s"},
    {"finished", COLUMN_REAL, MEMBER(Row, finished), "s"},
    {"fallbacks", COLUMN_INT64, MEMBER(Row, answer.fallbacks), .optional = true},
};

static const Column histogram_columns[] = {
    {"counts", COLUMN_BINS, MEMBER(Row, answer.counts), "cells"},
};

static const Column run_columns[] = {
    {"start_time", COLUMN_REAL, MEMBER(Run, start_time), "seconds since 1970-01-01 00:00:00 UTC"},
    {"seconds", COLUMN_REAL, MEMBER(Run, seconds), "s"},
    {"process_seconds", COLUMN_REAL, MEMBER(Run, process_seconds), "s"},
    {"command", COLUMN_TEXT, MEMBER(Run, command)},
    {"version", COLUMN_TEXT, MEMBER(Run, version)},
    {"data", COLUMN_TEXT, MEMBER(Run, data)},
    {"schedule", COLUMN_TEXT, MEMBER(Run, schedule)},
    {"job_id", COLUMN_TEXT, MEMBER(Run, job_id)},
    {"startup_seconds", COLUMN_REAL, MEMBER(Run, startup_seconds), "s", .optional = true},
    {"ranks", COLUMN_INT32, MEMBER(Run, ranks), .optional = true},
    {"build", COLUMN_TEXT, MEMBER(Run, build), .optional = true},
};

#define CEILING(member, unit) COLUMN_REAL, MEMBER(WorkerRecord, info.ceilings.member), unit, .optional = true

static const Column worker_columns[] = {
    {"run", COLUMN_INT32, MEMBER(WorkerRecord, run)},
    {"rank", COLUMN_INT32, MEMBER(WorkerRecord, info.rank)},
    {"host", COLUMN_CHARS, MEMBER(WorkerRecord, info.host)},
    {"device", COLUMN_WORD, MEMBER(WorkerRecord, info.device), .words = device_names},
    {"kernel", COLUMN_CHARS, MEMBER(WorkerRecord, info.kernel)},
    {"buildings", COLUMN_INT64, MEMBER(WorkerRecord, buildings)},
    {"busy_seconds", COLUMN_REAL, MEMBER(WorkerRecord, busy_seconds), "s"},
    {"peak_memory", COLUMN_INT64, MEMBER(WorkerRecord, peak_memory), "bytes"},
    {"model", COLUMN_CHARS, MEMBER(WorkerRecord, info.model), .optional = true},
    {"peak_flops", CEILING(flops, "flop/s")},
    {"peak_cache_bandwidth", CEILING(cache_bandwidth, "bytes/s")},
    {"peak_bandwidth", CEILING(bandwidth, "bytes/s")},
};

const ColumnTable heading_table = {"/", heading_columns, COUNT_OF(heading_columns), sizeof(Heading)};
const ColumnTable building_table = {"buildings", building_columns, COUNT_OF(building_columns), sizeof(Row)};
const ColumnTable histogram_table = {"histogram", histogram_columns, COUNT_OF(histogram_columns),
                                     sizeof(Row)};
const ColumnTable run_table = {"runs", run_columns, COUNT_OF(run_columns), sizeof(Run)};
const ColumnTable worker_table = {"workers", worker_columns, COUNT_OF(worker_columns), sizeof(WorkerRecord)};

Heading heading_of(const Results *results) {
    return (Heading){FORMAT_VERSION, results_count(results).pending == 0, results->settings,
                     results->listing};
}

bool heading_check_version(const Heading *heading, const char *path, Error *error) {
    if (heading->format_version <= FORMAT_VERSION)
        return true;
    return fail(error,
                "%s has format version %d, which is newer than heatfarm " HEATFARM_VERSION
                " can read (%d). Use a newer heatfarm.",
                path, heading->format_version, FORMAT_VERSION);
}

bool column_is_text(const Column *column) {
    return column->type == COLUMN_TEXT || column->type == COLUMN_CHARS || column->type == COLUMN_WORD;
}

const char *column_text(const Column *column, const void *item) {
    const void *value = (const char *)item + column->offset;
    if (column->type == COLUMN_WORD)
        return column->words[column_integer(column, item)];
    const char *text = column->type == COLUMN_TEXT ? *(const char *const *)value : value;
    return text ? text : "";
}

double column_real(const Column *column, const void *item) {
    return *(const double *)((const char *)item + column->offset);
}

int64_t column_integer(const Column *column, const void *item) {
    const void *value = (const char *)item + column->offset;
    if (column->size == sizeof(int64_t))
        return *(const int64_t *)value;
    return column->type == COLUMN_UINT32 ? (int64_t) * (const uint32_t *)value : *(const int32_t *)value;
}

bool column_set_text(const Column *column, void *item, const char *text) {
    void *value = (char *)item + column->offset;
    if (column->type == COLUMN_WORD) {
        const int place = text_find(column->words, text);
        return place >= 0 && column_set_integer(column, item, place);
    }
    if (column->type == COLUMN_TEXT)
        *(const char **)value = text;
    else
        text_copy(value, column->size, text);
    return true;
}

bool column_set_integer(const Column *column, void *item, int64_t value) {
    const uint32_t narrow = (uint32_t)value;
    memcpy((char *)item + column->offset, column->size == sizeof value ? (const void *)&value : &narrow,
           column->size);
    return column_integer(column, item) == value;
}
