#include "results/export.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/formats/cells.h"
#include "common/formats/json.h"
#include "common/model/tables.h"
#include "common/text.h"
#include "results/columns.h"

/* Every table has a building's ID, and then `columns`. */
typedef struct {
    ExportFormat format;
    const Column *columns;
    size_t count;
    FILE *out;
    Json json;
} Exporter;

static Short spell_integer(const Column *column, const void *item) {
    Short out;
    const int64_t value = column_integer(column, item);
    if (column->type == COLUMN_UINT64)
        snprintf(out.text, sizeof out.text, "%" PRIu64, (uint64_t)value);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

/* Beyond what CSV demands: other programs' delimiters, and what an ID list would take for a comment,
 * for spaces to trim or for a byte order mark. */
static bool needs_quotes(const char *text) {
    const Slice whole = {.begin = text, .end = text + strlen(text)};
    return strpbrk(text, ",\"\r\n;\t#") || slice_size(slice_trim(whole)) < slice_size(whole) ||
           strncmp(text, "\xef\xbb\xbf", 3) == 0;
}

static void write_text_cell(const char *text, FILE *out) {
    const bool quoted = needs_quotes(text);
    if (quoted)
        fputc('"', out);
    if (*text && strchr("=+-@'", *text))
        fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    if (quoted)
        fputc('"', out);
}

static void write_cell(const Column *column, const void *item, FILE *out) {
    if (column_is_text(column))
        write_text_cell(column_text(column, item), out);
    else if (column->type != COLUMN_REAL)
        fputs(spell_integer(column, item).text, out);
    else if (!isnan(column_real(column, item)))
        fputs(text_number(column_real(column, item)).text, out);
}

static void write_member(Json *json, const Column *column, const void *item) {
    if (column_is_text(column))
        json_text(json, column->name, column_text(column, item));
    else if (column->type == COLUMN_REAL && isinf(column_real(column, item))) /* JSON has no such number */
        json_text(json, column->name, text_number(column_real(column, item)).text);
    else if (column->type == COLUMN_REAL)
        json_number(json, column->name, column_real(column, item));
    else if (column->type == COLUMN_UINT64) /* most readers of JSON would round it to 53 bits */
        json_text(json, column->name, spell_integer(column, item).text);
    else
        json_integer(json, column->name, column_integer(column, item));
}

static Exporter begin_table(ExportFormat format, const Column *columns, size_t count, FILE *out) {
    Exporter exporter = {.format = format, .columns = columns, .count = count, .out = out, .json.out = out};
    if (format == EXPORT_JSON) {
        json_open(&exporter.json, NULL, '[');
        return exporter;
    }
    fputs(id_column->name, out);
    for (size_t c = 0; c < count; c++)
        fprintf(out, ",%s", columns[c].name);
    fputc('\n', out);
    return exporter;
}

static void write_row(Exporter *exporter, const Row *building, const void *item) {
    if (exporter->format == EXPORT_JSON) {
        json_open(&exporter->json, NULL, '{');
        write_member(&exporter->json, id_column, building);
        for (size_t c = 0; c < exporter->count; c++)
            write_member(&exporter->json, &exporter->columns[c], item);
        json_close(&exporter->json, '}');
        return;
    }
    write_cell(id_column, building, exporter->out);
    for (size_t c = 0; c < exporter->count; c++) {
        fputc(',', exporter->out);
        write_cell(&exporter->columns[c], item, exporter->out);
    }
    fputc('\n', exporter->out);
}

static void end_table(Exporter *exporter) {
    if (exporter->format == EXPORT_JSON)
        json_close(&exporter->json, ']');
}

void export_buildings(const Results *results, Selection selection, ExportFormat format, FILE *out) {
    const size_t columns = selection.all_columns ? building_schema.count : MAIN_COLUMNS;
    Exporter exporter = begin_table(format, building_schema.columns + 1, columns - 1, out);
    for (size_t k = 0; k < results->row_count && !ferror(out); k++)
        if (selection.all_rows || results->rows[k].status == STATUS_SOLVED)
            write_row(&exporter, &results->rows[k], &results->rows[k]);
    end_table(&exporter);
}

bool export_table(const Results *results, const char *name, ExportFormat format, FILE *out, Error *error) {
    const Schema *schema = tables_schema_named(name);
    if (!schema)
        return fail(error, "there is no table called '%s'.", name);
    Exporter exporter = begin_table(format, schema->columns, schema->count, out);
    for (size_t k = 0; k < results->row_count; k++) {
        const AnswerTable table = tables_find(results->rows[k].answer.tables, schema);
        for (size_t r = 0; r < table.count && !ferror(out); r++)
            write_row(&exporter, &results->rows[k], table.rows + r * schema->stride);
    }
    end_table(&exporter);
    return true;
}
