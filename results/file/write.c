#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/model/tables.h"
#include "common/text.h"
#include "results/columns.h"
#include "results/file/file.h"
#include "results/file/layout.h"

typedef struct {
    Hdf5Object file;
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

static void write_attribute(FileWriter *writer, Hdf5Object owner, const Column *column, const void *item) {
    RowIterator rows = layout_rows(&(RowSegment){.first = item, .count = 1});
    const Hdf5Format format = format_to_fit(column, rows);
    const void *value = gather(writer, column, format, &rows, 1);
    expect(writer, value && h5_attribute_write(owner, column->name, format, value));
}

static void write_column(FileWriter *writer, Hdf5Object group, const Column *column, RowIterator rows) {
    static const Column units = {COLUMN("units", COLUMN_TEXT, Column, unit)};
    if (writer->failed)
        return;
    const Hdf5Format format = format_to_fit(column, rows);
    const size_t step = h5_chunk_rows(format, rows.count);
    const Hdf5Object dataset = h5_dataset_create(group, column->name, format, rows.count);
    expect(writer, h5_is_valid(dataset));
    if (column->unit)
        write_attribute(writer, dataset, &units, column);
    for (size_t first = 0; first < rows.count && !writer->failed; first += step) {
        const size_t count = rows.count - first < step ? rows.count - first : step;
        const void *values = gather(writer, column, format, &rows, count);
        expect(writer, values && h5_dataset_write(dataset, format, first, count, values));
    }
    expect(writer, h5_close(dataset));
}

static Hdf5Object create_group(FileWriter *writer, const char *name) {
    const Hdf5Object group = h5_group_create(writer->file, name);
    expect(writer, h5_is_valid(group));
    return group;
}

static void write_edges(FileWriter *writer, Hdf5Object group) {
    static const Column column = {
        .name = "edges", .type = COLUMN_REAL, .size = sizeof(double), .unit = "degC"};
    double edges[HISTOGRAM_BINS + 1];
    for (size_t k = 0; k < COUNT_OF(edges); k++)
        edges[k] = (double)k * HISTOGRAM_STEP;
    const RowSegment all = {.first = edges, .count = COUNT_OF(edges), .stride = sizeof *edges};
    write_column(writer, group, &column, layout_rows(&all));
}

static void write_table(FileWriter *writer, const Schema *schema, const void *items, size_t count) {
    const RowSegment all = {.first = items, .count = count, .stride = schema->stride};
    const Hdf5Object group = create_group(writer, schema->name);
    for (size_t k = 0; k < schema->count; k++)
        write_column(writer, group, &schema->columns[k], layout_rows(&all));
    if (schema == &histogram_schema)
        write_edges(writer, group);
    expect(writer, h5_close(group));
}

static void write_row_counts(FileWriter *writer, const Results *results, const Schema *schema) {
    int64_t *counts = calloc(results->row_count + 1, sizeof *counts);
    expect(writer, counts);
    if (!counts)
        return;
    for (size_t k = 0; k < results->row_count; k++) {
        const AnswerTable table = tables_find(results->rows[k].answer.tables, schema);
        counts[k] = table.rows ? (int64_t)table.count : TABLE_ABSENT;
    }
    const Hdf5Object group = h5_lacks_member(writer->file, ROW_COUNTS_GROUP)
                                 ? create_group(writer, ROW_COUNTS_GROUP)
                                 : h5_group_open(writer->file, ROW_COUNTS_GROUP);
    const Column column = layout_row_counts(schema);
    const RowSegment all = {.first = counts, .count = results->row_count, .stride = sizeof *counts};
    write_column(writer, group, &column, layout_rows(&all));
    expect(writer, h5_close(group));
    free(counts);
}

static void write_answer_table(FileWriter *writer, const Results *results, const Schema *schema) {
    JoinedTable joined;
    expect(writer, layout_join(&joined, results, schema));
    const Hdf5Object group = create_group(writer, schema->name);
    write_column(writer, group, id_column, joined.owners);
    for (size_t k = 0; k < schema->count; k++)
        write_column(writer, group, &schema->columns[k], joined.rows);
    expect(writer, h5_close(group));
    free(joined.segments);
    write_row_counts(writer, results, schema);
}

static bool any_row_has(const Results *results, const Schema *schema) {
    for (size_t k = 0; k < results->row_count; k++)
        if (tables_find(results->rows[k].answer.tables, schema).rows)
            return true;
    return false;
}

static void write_contents(FileWriter *writer, const Results *results) {
    const ResultHeader header = header_of(results);
    for (size_t k = 0; k < header_schema.count; k++)
        write_attribute(writer, writer->file, &header_schema.columns[k], &header);
    write_table(writer, &building_schema, results->rows, results->row_count);
    write_table(writer, &histogram_schema, results->rows, results->row_count);
    write_table(writer, &run_schema, results->runs, results->run_count);
    write_table(writer, &worker_schema, results->workers, results->worker_count);
    for (const Schema *const *schema = table_schemas; *schema; schema++)
        if (any_row_has(results, *schema))
            write_answer_table(writer, results, *schema);
}

bool result_file_write(const Results *results, const ResultPaths *paths, Error *error) {
    unlink(paths->file_draft.text);
    FileWriter writer = {.file = h5_file_create(paths->file_draft.text)};
    expect(&writer, h5_is_valid(writer.file));
    if (!writer.failed)
        write_contents(&writer, results);
    expect(&writer, h5_close(writer.file));
    buffer_free(&writer.values);
    if (!writer.failed)
        expect(&writer, draft_commit(&paths->file_draft, &paths->file));
    if (!writer.failed)
        return true;
    unlink(paths->file_draft.text);
    errno = writer.cause;
    return fail_errno(error, "cannot write %s", paths->file.text);
}
