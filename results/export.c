#include "results/export.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/formats/cells.h"
#include "common/formats/json.h"
#include "common/text.h"
#include "results/columns.h"

static size_t column_count(Selection selection) {
    return selection.all_columns ? building_table.count : MAIN_COLUMNS;
}

static bool is_selected(const Row *row, Selection selection) {
    return selection.all_rows || row->status == STATUS_SOLVED;
}

static Short spell_integer(const Column *column, const Row *row) {
    Short out;
    const int64_t value = column_integer(column, row);
    if (column->type == COLUMN_UINT64)
        snprintf(out.text, sizeof out.text, "%" PRIu64, (uint64_t)value);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

/* Beyond what CSV demands: other programs' delimiters, and what an ID list would take for a comment,
 * for spaces to trim or for a byte order mark. */
static bool needs_quotes(const char *text) {
    const Slice whole = {text, text + strlen(text)};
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

static void write_cell(const Column *column, const Row *row, FILE *out) {
    if (column_is_text(column))
        write_text_cell(column_text(column, row), out);
    else if (column->type != COLUMN_REAL)
        fputs(spell_integer(column, row).text, out);
    else if (!isnan(column_real(column, row)))
        fputs(text_number(column_real(column, row)).text, out);
}

void export_csv(const Results *results, Selection selection, FILE *out) {
    const size_t columns = column_count(selection);
    for (size_t c = 0; c < columns; c++)
        fprintf(out, "%s%c", building_table.columns[c].name, c + 1 < columns ? ',' : '\n');
    for (size_t k = 0; k < results->row_count && !ferror(out); k++) {
        if (!is_selected(&results->rows[k], selection))
            continue;
        for (size_t c = 0; c < columns; c++) {
            write_cell(&building_table.columns[c], &results->rows[k], out);
            fputc(c + 1 < columns ? ',' : '\n', out);
        }
    }
}

static void write_member(Json *json, const Column *column, const Row *row) {
    if (column_is_text(column))
        json_text(json, column->name, column_text(column, row));
    else if (column->type == COLUMN_REAL)
        json_number(json, column->name, column_real(column, row));
    else if (column->type == COLUMN_UINT64) /* most readers of JSON would round it to 53 bits */
        json_text(json, column->name, spell_integer(column, row).text);
    else
        json_integer(json, column->name, column_integer(column, row));
}

void export_json(const Results *results, Selection selection, FILE *out) {
    Json json = {out};
    json_open(&json, NULL, '[');
    for (size_t k = 0; k < results->row_count && !ferror(out); k++) {
        if (!is_selected(&results->rows[k], selection))
            continue;
        json_open(&json, NULL, '{');
        for (size_t c = 0; c < column_count(selection); c++)
            write_member(&json, &building_table.columns[c], &results->rows[k]);
        json_close(&json, '}');
    }
    json_close(&json, ']');
}
