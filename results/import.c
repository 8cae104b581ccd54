#include "results/import.h"

#include <math.h>
#include <string.h>

#include "common/files.h"
#include "common/formats/decimal.h"
#include "common/formats/id_table.h"
#include "common/formats/sentence.h"
#include "common/formats/signature.h"

#define HEADER_EXAMPLE "building_id,mean_temp,std_temp,pct_above_18,pct_below_15"

enum { TABLE_BYTE_LIMIT = 1 << 30, SHOWN_BYTES = 40 };
static const size_t NO_COLUMN = SIZE_MAX;

typedef struct {
    IdText input;
    Slice whole;
    IdTable table;
    size_t columns[STATISTICS];
    size_t needed_cells; /* up to the last of those columns */
    Results *results;
    IdIndex index;
    Buffer id;
    Slice first_fraction; /* the first number with a decimal mark */
    LineWarning unanswered, repeated, totals;
} Import;

static bool is_known(const void *known, const char *id) {
    return id_index_find(known, id) >= 0;
}

static Sentence show(Slice text) {
    const bool cut = slice_size(text) > SHOWN_BYTES;
    return sentence("'%.*s%s'", cut ? SHOWN_BYTES : (int)slice_size(text), text.begin, cut ? "..." : "");
}

/* Puts the file and the line before the error. Returns false. */
static bool locate(const Import *import, const char *at, Error *error) {
    return fail(error, "%s, line %zu: %s", import->input.name, id_text_line(import->whole, at),
                error->message);
}

static bool find_columns(Import *import, Error *error) {
    const IdTable *table = &import->table;
    Buffer absent = {0};
    for (int statistic = 0; statistic < STATISTICS; statistic++) {
        const char *name = statistic_column(statistic)->name;
        size_t *column = &import->columns[statistic];
        *column = NO_COLUMN;
        Slice headings = table->headings;
        for (size_t k = 0; k < table->columns; k++) {
            if (!id_table_heading_is(cell_take(&headings, table->delimiter), name))
                continue;
            if (*column != NO_COLUMN) {
                buffer_free(&absent);
                error_set(error, "columns %zu and %zu are both %s, so either could be meant. Rename one.",
                          *column + 1, k + 1, name);
                return locate(import, table->header.begin, error);
            }
            *column = k;
            import->needed_cells = k < import->needed_cells ? import->needed_cells : k + 1;
        }
        if (*column == NO_COLUMN)
            buffer_printf(&absent, "%s%s", absent.size ? ", " : "", name);
    }
    if (absent.size > 0)
        buffer_printf(import->input.warnings, "%s has no column for %s, which is not compared.\n",
                      import->input.name, buffer_text(&absent));
    buffer_free(&absent);
    if (import->needed_cells > 0)
        return true;
    error_set(error, "the header names no statistic. Make it like this one: " HEADER_EXAMPLE);
    return locate(import, table->header.begin, error);
}

/* With both marks in one table, 1.234 may be a thousand and more. */
static bool check_mark(Import *import, Slice text, char mark, Error *error) {
    if (mark && !import->first_fraction.begin)
        import->first_fraction = text;
    const Slice first = import->first_fraction;
    return !mark || memchr(first.begin, mark, slice_size(first)) ||
           fail(error,
                "%s has a decimal %s, but %s on line %zu has a decimal %s, so one of the two marks may stand "
                "between thousands. Save the table with one kind.",
                show(text).text, mark == ',' ? "comma" : "point", show(first).text,
                id_text_line(import->whole, first.begin), mark == ',' ? "point" : "comma");
}

static bool read_statistic(Import *import, int statistic, TextCell cell, Row *row, Error *error) {
    const Column *column = statistic_column(statistic);
    const Slice text =
        cell.quoted || *cell.text.begin == '#' ? cell.text : id_text_without_comment(&(IdText){0}, cell.text);
    const Decimal decimal = decimal_read(text);
    if (decimal.kind == DECIMAL_GROUPED)
        return fail(
            error,
            "%s is %s, with marks between thousands, so its decimals cannot be told. A spreadsheet may "
            "have misread the decimal mark: use the file as your program wrote it.",
            column->name, show(text).text);
    if (decimal.kind == DECIMAL_OTHER)
        return fail(error, "%s is %s, which is no number. Correct it, or leave the cell empty.", column->name,
                    show(text).text);
    if (decimal.kind == DECIMAL_ABSENT)
        row->status = STATUS_FAILED;
    column_set_real(column, row, decimal.value);
    return check_mark(import, text, decimal.mark, error);
}

/* Before any cell is believed, since with one too many or too few it may be in the wrong column. */
static bool check_cell_count(const Import *import, Slice cells, bool *has_statistics, Error *error) {
    const IdTable *table = &import->table;
    size_t count = 0, filled = 0;
    for (TextCell cell = {0}; !cell.last;) {
        cell = cell_take(&cells, table->delimiter);
        filled = slice_size(cell.text) > 0 ? count + 1 : filled;
        count++;
    }
    *has_statistics = filled > table->id_column + 1 || count >= import->needed_cells;
    if (filled > table->columns)
        return fail(
            error, "there are %zu cells under a header of %zu, so it is unclear which is which. %s", filled,
            table->columns,
            table->delimiter == ',' && filled > table->columns + 1
                ? "If commas are decimal marks too, separate the cells by semicolons, or quote them."
                : "Give every column a heading, an index too, and quote cells that hold the delimiter.");
    return !*has_statistics || count >= import->needed_cells ||
           fail(error, "there are only %zu cells under a header of %zu. Check that the file is whole.", count,
                table->columns);
}

static bool read_statistics(Import *import, Slice cells, Row *row, Error *error) {
    bool has_statistics;
    if (!check_cell_count(import, cells, &has_statistics, error))
        return false;
    row->status = has_statistics ? STATUS_SOLVED : STATUS_FAILED;
    for (size_t k = 0; has_statistics && k < import->needed_cells; k++) {
        const TextCell cell = cell_take(&cells, import->table.delimiter);
        for (int statistic = 0; statistic < STATISTICS; statistic++)
            if (import->columns[statistic] == k && !read_statistic(import, statistic, cell, row, error))
                return false;
    }
    return true;
}

/* Programs that hold a whole table as floats write 10000 as 10000.0 or 1.0e+04. But 10.000 is left alone,
 * since it may as well be ten thousand. */
static bool is_float_id(const Import *import, Slice id, double *number) {
    const Decimal decimal = decimal_read(id);
    const char *mark = decimal.mark ? memchr(id.begin, decimal.mark, slice_size(id)) : NULL;
    *number = decimal.value;
    return mark && (mark - id.begin > 3 || id.end - mark != 4) && *number >= 0 && *number < 1e15 &&
           *number == floor(*number) && !id_text_knows(&import->input, id);
}

static bool same_statistics(const Row *this, const Row *that) {
    bool same = this->status == that->status;
    for (int statistic = 0; same && this->status == STATUS_SOLVED && statistic < STATISTICS; statistic++)
        same = column_equal(statistic_column(statistic), this, that);
    return same;
}

static bool keep_row(Import *import, const Row *row, const char *line, Error *error) {
    Results *results = import->results;
    const int64_t earlier = id_index_find(&import->index, row->id);
    if (earlier >= 0) {
        line_warning_note(&import->repeated, line);
        return same_statistics(row, &results->rows[earlier]) ||
               fail(error,
                    "building %s comes again with other numbers, so either row could be meant. Remove one.",
                    sentence("%s", row->id).text);
    }
    if (row->status != STATUS_SOLVED)
        line_warning_note(&import->unanswered, line);
    const size_t place = results->row_count;
    return results_add_row(results, row, error) &&
           id_index_add(&import->index, results->rows[place].id, place, error);
}

static bool is_total(const Import *import, Slice id) {
    static const char *const words[] = {"total", "sum", "mean", "average"};
    for (size_t k = 0; k < COUNT_OF(words); k++)
        if (id_table_heading_is((TextCell){.text = id}, words[k]))
            return !id_text_knows(&import->input, id);
    return false;
}

static bool add_row(void *context, Slice id, Slice cells, Error *error) {
    Import *import = context;
    if (is_total(import, id)) {
        line_warning_note(&import->totals, cells.begin);
        return true;
    }
    double number;
    buffer_clear(&import->id);
    if (is_float_id(import, id, &number))
        buffer_printf(&import->id, "%.0f", number);
    else
        id_store(&import->id, id);
    if (import->id.failed)
        return fail_memory(error);
    Row row = row_pending(import->id.data, (int64_t)import->results->row_count);
    return (read_statistics(import, cells, &row, error) && keep_row(import, &row, cells.begin, error)) ||
           locate(import, cells.begin, error);
}

static bool read_table(Import *import, Error *error) {
    const IdText *input = &import->input;
    if (slice_size(import->whole) == 0)
        return fail(error, "%s is empty. Check that the program which wrote it has finished.", input->name);
    import->table = id_table_find(input, import->whole);
    if (import->table.rank == 0)
        return fail(
            error,
            "%s has no header that names a column building_id or id, so its columns cannot be told apart. "
            "Give it one, with commas, semicolons or tabs between the cells: " HEADER_EXAMPLE,
            input->name);
    if (!find_columns(import, error) ||
        !id_table_read(input, &import->table, import->whole, add_row, import, error))
        return false;
    line_warning_give(input, import->whole, import->unanswered,
                      "a statistic is missing or not finite, so the building counts as unsolved.");
    line_warning_give(input, import->whole, import->repeated, "skipped as the same as an earlier row.");
    line_warning_give(input, import->whole, import->totals, "skipped as a total or an average of the rows.");
    return import->results->row_count > 0 ||
           fail(error, "%s has no row below its header. Check that the file is whole.", input->name);
}

bool results_import(Results *results, const char *path, const IdIndex *known, Notify *notify, Error *error) {
    Buffer bytes = {0}, text = {0}, warnings = {0};
    Import import = {.input = {.name = path,
                               .warnings = &warnings,
                               .knows = is_known,
                               .context = known,
                               .has_header = true},
                     .results = results};
    bool ok = files_read(path, TABLE_BYTE_LIMIT, &bytes, error);
    const char *what = signature_describe(buffer_text(&bytes), bytes.size);
    if (ok && what)
        ok = fail(error, "%s is %s, not a table in plain text. %s", path, what,
                  signature_remedy(bytes.data, bytes.size, "Save or export the table as CSV."));
    if (ok) {
        import.whole = id_text_decode(&import.input, buffer_text(&bytes), bytes.size, &text);
        ok = text.failed ? fail_memory(error) : read_table(&import, error);
    }
    if (ok)
        ids_notify(&warnings, notify);
    id_index_free(&import.index);
    buffer_free(&import.id);
    buffer_free(&warnings);
    buffer_free(&text);
    buffer_free(&bytes);
    return ok;
}
