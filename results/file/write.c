#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/tables.h"
#include "common/text.h"
#include "results/columns.h"
#include "results/file/checksums.h"
#include "results/file/file.h"
#include "results/file/layout.h"

/* An open group, and the checksums of what it has so far. */
typedef struct {
    Hdf5Object object;
    Buffer manifest;
} GroupWriter;

typedef struct {
    GroupWriter root;
    Buffer values;
    int cause; /* errno at the first failure */
    bool failed;
} FileWriter;

static void expect(FileWriter *writer, bool ok) {
    if (!ok && !writer->failed) {
        writer->failed = true;
        writer->cause = errno ? errno : EIO;
    }
}

/* Text is as wide as the column's longest. */
static Hdf5Format format_to_fit(const Column *column, RowIterator rows) {
    Hdf5Format format = layout_format(column);
    if (format.type != HDF5_TEXT)
        return format;
    format.text_bytes = 1;
    for (size_t k = 0; k < rows.count; k++) {
        const size_t length = strlen(column_text(column, layout_next_row(&rows)));
        format.text_bytes = length > format.text_bytes ? length : format.text_bytes;
    }
    return format;
}

/* A path, and so an error or a command, can hold any bytes, but the file promises UTF-8. */
static void copy_text(char *cell, size_t width, const char *text) {
    memset(cell, 0, width);
    while (*text) {
        int bytes = (unsigned char)*text < 0x80 ? 1 : text_character_bytes(text);
        if (bytes == 0) {
            *cell++ = '?';
            text++;
        }
        for (; bytes > 0; bytes--)
            *cell++ = *text++;
    }
}

/* Packs the column's values in the next `count` rows side by side. */
static const void *gather(FileWriter *writer, const Column *column, Hdf5Format format, RowIterator *rows,
                          size_t count) {
    const size_t width = h5_row_bytes(format);
    buffer_clear(&writer->values);
    char *values = buffer_extend(&writer->values, count * width);
    for (size_t k = 0; values && k < count; k++) {
        const char *item = layout_next_row(rows);
        if (format.type == HDF5_TEXT)
            copy_text(values + k * width, width, column_text(column, item));
        else
            memcpy(values + k * width, item + column->offset, width);
    }
    return values;
}

/* Returns its checksum. */
static uint32_t write_attribute(FileWriter *writer, Hdf5Object owner, const Column *column,
                                const void *item) {
    RowIterator rows = layout_rows(&(RowSegment){.first = item, .count = 1});
    const Hdf5Format format = format_to_fit(column, rows);
    const void *value = gather(writer, column, format, &rows, 1);
    expect(writer, value && h5_attribute_write(owner, column->name, format, value));
    return value ? checksums_update(0, format, value, 1) : 0;
}

static void write_column(FileWriter *writer, GroupWriter *group, const Column *column, RowIterator rows) {
    static const Column units = {COLUMN("units", COLUMN_TEXT, Column, unit)};
    if (writer->failed)
        return;
    const Hdf5Format format = format_to_fit(column, rows);
    const size_t step = h5_chunk_rows(format, rows.count);
    const Hdf5Object dataset = h5_dataset_create(group->object, column->name, format, rows.count);
    expect(writer, h5_is_valid(dataset));
    if (column->unit)
        write_attribute(writer, dataset, &units, column);
    uint32_t crc = 0;
    for (size_t first = 0; first < rows.count && !writer->failed; first += step) {
        const size_t count = rows.count - first < step ? rows.count - first : step;
        const void *values = gather(writer, column, format, &rows, count);
        expect(writer, values && h5_dataset_write(dataset, format, first, count, values));
        crc = values ? checksums_update(crc, format, values, count) : 0;
    }
    expect(writer, checksums_mark_dataset(dataset, crc));
    checksums_list(&group->manifest, column->name, crc);
    expect(writer, h5_close(dataset));
}

static GroupWriter create_group(FileWriter *writer, const char *name) {
    const GroupWriter group = {.object = h5_group_create(writer->root.object, name)};
    expect(writer, h5_is_valid(group.object));
    checksums_list(&writer->root.manifest, name, 0);
    return group;
}

static void close_group(FileWriter *writer, GroupWriter *group) {
    expect(writer, !writer->failed && checksums_write_manifest(group->object, &group->manifest));
    expect(writer, h5_close(group->object));
    buffer_free(&group->manifest);
}

static void write_array(FileWriter *writer, GroupWriter *group, const Column *column, const void *values,
                        size_t count) {
    const RowSegment all = {.first = values, .count = count, .stride = column->size};
    write_column(writer, group, column, layout_rows(&all));
}

static void write_edges(FileWriter *writer, GroupWriter *group) {
    static const Column column = {
        .name = "edges", .type = COLUMN_REAL, .size = sizeof(double), .unit = "degC"};
    double edges[HISTOGRAM_BINS + 1];
    for (size_t k = 0; k < COUNT_OF(edges); k++)
        edges[k] = (double)k * HISTOGRAM_STEP;
    write_array(writer, group, &column, edges, COUNT_OF(edges));
}

static void write_table(FileWriter *writer, const Schema *schema, const void *items, size_t count) {
    const RowSegment all = {.first = items, .count = count, .stride = schema->stride};
    GroupWriter group = create_group(writer, schema->name);
    for (size_t k = 0; k < schema->count; k++)
        write_column(writer, &group, &schema->columns[k], layout_rows(&all));
    if (schema == &histogram_schema)
        write_edges(writer, &group);
    close_group(writer, &group);
}

static void write_row_counts(FileWriter *writer, GroupWriter *group, const Results *results,
                             const Schema *schema) {
    int64_t *counts = calloc(results->row_count + 1, sizeof *counts);
    expect(writer, counts);
    if (!counts)
        return;
    for (size_t k = 0; k < results->row_count; k++) {
        const AnswerTable table = tables_find(results->rows[k].answer.tables, schema);
        counts[k] = table.rows ? (int64_t)table.count : TABLE_ABSENT;
    }
    const Column column = layout_row_counts(schema);
    write_array(writer, group, &column, counts, results->row_count);
    free(counts);
}

static void write_answer_table(FileWriter *writer, const Results *results, const Schema *schema) {
    JoinedTable joined;
    expect(writer, layout_join(&joined, results, schema));
    GroupWriter group = create_group(writer, schema->name);
    write_column(writer, &group, id_column, joined.owners);
    for (size_t k = 0; k < schema->count; k++)
        write_column(writer, &group, &schema->columns[k], joined.rows);
    close_group(writer, &group);
    free(joined.segments);
}

static bool any_row_has(const Results *results, const Schema *schema) {
    for (size_t k = 0; k < results->row_count; k++)
        if (tables_find(results->rows[k].answer.tables, schema).rows)
            return true;
    return false;
}

static void write_answer_tables(FileWriter *writer, const Results *results) {
    GroupWriter row_counts;
    bool any = false;
    for (const Schema *const *schema = table_schemas; *schema; schema++) {
        if (!any_row_has(results, *schema))
            continue;
        if (!any)
            row_counts = create_group(writer, ROW_COUNTS_GROUP);
        any = true;
        write_answer_table(writer, results, *schema);
        write_row_counts(writer, &row_counts, results, *schema);
    }
    if (any)
        close_group(writer, &row_counts);
}

static void write_attributes(FileWriter *writer, const Schema *schema, const void *item) {
    for (const Column *column = schema->columns; column < schema->columns + schema->count; column++)
        checksums_list(&writer->root.manifest, column->name,
                       write_attribute(writer, writer->root.object, column, item));
}

static void write_scenarios(FileWriter *writer, const Scenarios *scenarios) {
    write_attributes(writer, &comfort_schema, scenarios);
    GroupWriter group = create_group(writer, WHATIF_GROUP);
    for (int kind = 0; kind < SCENARIO_KINDS; kind++) {
        const TemperatureList list = scenarios_list(scenarios, (FixedKind)kind);
        write_array(writer, &group, &whatif_lists[kind], list.values, list.length);
    }
    close_group(writer, &group);
}

static void write_contents(FileWriter *writer, const Results *results) {
    ResultHeader header = header_of(results);
    header.complete = results_count(results).pending == 0;
    write_attributes(writer, &header_schema, &header);
    if (header.format_version >= FORMAT_WHATIF)
        write_scenarios(writer, &header.settings.scenarios);
    write_table(writer, &building_schema, results->rows, results->row_count);
    write_table(writer, &histogram_schema, results->rows, results->row_count);
    write_table(writer, &run_schema, results->runs, results->run_count);
    write_table(writer, &worker_schema, results->workers, results->worker_count);
    write_answer_tables(writer, results);
}

static bool write_draft(const Results *results, const ResultPaths *paths, Error *error) {
    FileWriter writer = {.root = {.object = h5_file_create(paths->file_draft.text)}};
    expect(&writer, h5_is_valid(writer.root.object));
    if (!writer.failed)
        write_contents(&writer, results);
    close_group(&writer, &writer.root);
    buffer_free(&writer.values);
    errno = writer.cause;
    return !writer.failed || fail_errno(error, "cannot write %s", paths->file.text);
}

bool result_file_write(const Results *results, const ResultPaths *paths, Error *error) {
    const bool ok = write_draft(results, paths, error) &&
                    result_paths_commit(paths, &paths->file_draft, &paths->file, error);
    if (!ok)
        result_paths_discard(paths, &paths->file_draft);
    return ok;
}
