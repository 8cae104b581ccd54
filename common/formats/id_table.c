/* Only blank lines and comments are dropped in silence. Where text could be either an ID or something else,
 * it is an ID if that is a known one. */
#include "common/formats/id_table.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/formats/encoding.h"
#include "common/model/ids.h"
#include "common/text.h"

enum { TITLE_LINE_LIMIT = 100 }; /* above a header, not counting blank lines and comments */

Slice id_text_decode(const IdText *input, const void *bytes, size_t size, Buffer *text) {
    if (encoding_to_utf8(bytes, size, text) == ENCODING_WINDOWS_1252)
        buffer_printf(input->warnings,
                      "%s is not UTF-8, so it is read as Windows-1252. If that is wrong, save it as UTF-8.\n",
                      input->name);
    return (Slice){buffer_text(text), buffer_text(text) + text->size};
}

void ids_notify(Buffer *warnings, Notify *notify) {
    for (char *rest = warnings->data; rest && *rest;)
        notify("warning: %s", strsep(&rest, "\n"));
}

static bool is_comment(Slice trimmed) {
    return slice_size(trimmed) > 0 && *trimmed.begin == '#';
}

static bool has_content(Slice trimmed) {
    return slice_size(trimmed) > 0 && !is_comment(trimmed);
}

bool id_text_knows(const IdText *input, Slice id) {
    if (!input->knows || slice_size(id) > ID_BYTES || memchr(id.begin, '\0', slice_size(id)))
        return false;
    char text[ID_BYTES + 1] = "";
    memcpy(text, id.begin, slice_size(id));
    return input->knows(input->context, text);
}

Slice id_text_without_comment(const IdText *input, Slice trimmed) {
    Slice id = trimmed;
    for (const char *at = trimmed.end; at-- > trimmed.begin;) {
        if (*at != '#' || (at > trimmed.begin && at[-1] != ' ' && at[-1] != '\t'))
            continue;
        if (id_text_knows(input, id))
            break;
        id = slice_trim((Slice){trimmed.begin, at});
        if (at == trimmed.begin)
            break;
    }
    return id;
}

static bool spells(Slice slice, const char *word) {
    return slice_size(slice) == strlen(word) && strncasecmp(slice.begin, word, slice_size(slice)) == 0;
}

static Slice heading_of(TextCell cell) {
    return slice_trim(cell.quoted ? cell.text : id_text_without_comment(&(IdText){0}, cell.text));
}

bool id_table_heading_is(TextCell cell, const char *name) {
    const Slice heading = heading_of(cell);
    for (const char *at = heading.begin; at < heading.end && *at != '(' && *at != '['; at++) {
        if (*at == ' ' || *at == '_' || *at == '-' || *at == '.' || *at == '\n')
            continue;
        name += *name == '_';
        if (!*name || tolower((unsigned char)*at) != *name++)
            return false;
    }
    return !*name;
}

/* Beside a building_id, a plain id is likely to number the rows. */
static int rank_of_name(const IdText *input, TextCell cell) {
    if (input->has_header)
        return id_table_heading_is(cell, "building_id") ? 3
               : id_table_heading_is(cell, "building")  ? 2
                                                        : id_table_heading_is(cell, "id");
    return spells(heading_of(cell), "building_id") ? 2 : spells(heading_of(cell), "id");
}

static IdTable split_header(const IdText *input, Slice text, char delimiter) {
    IdTable table = {.delimiter = delimiter, .headings = text, .body = text};
    for (TextCell cell = {0}; !cell.last; table.columns++) {
        cell = cell_take(&table.body, delimiter);
        if (cell.unclosed)
            return (IdTable){0};
        if (rank_of_name(input, cell) > table.rank) {
            table.rank = rank_of_name(input, cell);
            table.id_column = table.columns;
        }
    }
    table.header = slice_trim(slice_take_line(&text));
    table.delimiter = table.columns > 1 ? delimiter : '\n';
    return table;
}

/* The table that `text` is, if its first line is a header. */
static IdTable read_header(const IdText *input, Slice text) {
    IdTable best = {0};
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        const IdTable table = split_header(input, text, *delimiter);
        if (table.rank > best.rank ||
            (table.rank > 0 && table.rank == best.rank && table.columns > best.columns))
            best = table;
    }
    return best;
}

typedef struct {
    TextCell id;
    size_t cells, filled; /* `filled` counts up to the last cell that is not empty */
    bool unclosed;
} IdRow;

static IdRow take_row(const IdTable *table, Slice *text) {
    IdRow row = {.id.text = {text->begin, text->begin}};
    for (TextCell cell = {0}; !cell.last && !cell.unclosed; row.cells++) {
        cell = cell_take(text, table->delimiter);
        if (row.cells == table->id_column)
            row.id = cell;
        if (slice_size(cell.text) > 0)
            row.filled = row.cells + 1;
        row.unclosed = cell.unclosed;
    }
    return row;
}

/* numpy.savetxt() writes its header as a comment, and a first column may be called "#". Such a line
 * counts if it has several cells, and the next line is a row of as many. */
static IdTable read_commented_header(const IdText *input, Slice comment, Slice text) {
    IdTable table = read_header(input, (Slice){comment.begin + 1, comment.end});
    table.header = comment;
    table.body = text;
    Slice next = slice_trim(slice_take_line(&text));
    const bool fits = table.columns > 1 && has_content(next) && read_header(input, next).rank == 0 &&
                      take_row(&table, &next).cells == table.columns;
    return fits ? table : (IdTable){0};
}

size_t id_text_line(Slice whole, const char *at) {
    size_t number = 1;
    for (const char *before = whole.begin; before < at; before++)
        number += *before == '\n';
    return number;
}

void line_warning_note(LineWarning *warning, const char *line) {
    if (warning->count++ == 0)
        warning->first = line;
}

void line_warning_give(const IdText *input, Slice whole, LineWarning warning, const char *what) {
    if (warning.count > 0)
        buffer_printf(input->warnings, "%s: %zu line%s, from line %zu: %s\n", input->name, warning.count,
                      text_plural(warning.count), id_text_line(whole, warning.first), what);
}

/* A line that is a known ID is no title, and then a lone "id" further down is no header. */
IdTable id_table_find(const IdText *input, Slice whole) {
    LineWarning title = {0};
    bool title_is_id = false;
    for (Slice text = whole; slice_size(text) > 0 && title.count <= TITLE_LINE_LIMIT;) {
        const Slice from_here = text, line = slice_trim(slice_take_line(&text));
        const IdTable table =
            is_comment(line) ? read_commented_header(input, line, text) : read_header(input, from_here);
        if (table.rank > 0 && (!title_is_id || (table.columns > 1 && !id_text_knows(input, line)))) {
            line_warning_give(input, whole, title, "skipped as a title above the header.");
            return table;
        }
        if (has_content(line))
            line_warning_note(&title, line.begin);
        if (has_content(line) && id_text_knows(input, line))
            title_is_id = true;
    }
    return (IdTable){0};
}

/* `heatfarm export` puts a ' before what a spreadsheet would take for a formula. Others' tables do not. */
static bool is_guarded(const IdText *input, Slice id) {
    return slice_size(id) >= 2 && id.begin[0] == '\'' && id.begin[1] != '\0' &&
           strchr("=+-@'", id.begin[1]) &&
           (!id_text_knows(input, id) || id_text_knows(input, (Slice){id.begin + 1, id.end}));
}

/* The ID that a cell stands for. It may be put together in `scratch`. */
static Slice id_in_cell(const IdText *input, TextCell cell, Buffer *scratch) {
    Slice id = cell.text;
    if (is_guarded(input, id))
        id.begin++;
    if (!cell.quoted)
        return id_text_without_comment(input, id);
    buffer_clear(scratch);
    for (const char *at = id.begin; at < id.end; at += *at == '"' ? 2 : 1)
        buffer_append(scratch, at, 1);
    return (Slice){buffer_text(scratch), buffer_text(scratch) + scratch->size};
}

/* pandas writes 10000 as 10000.0 once a column has a gap. */
static bool has_float_suffix(const IdText *input, Slice id) {
    return slice_size(id) > 2 && memcmp(id.end - 2, ".0", 2) == 0 && !id_text_knows(input, id) &&
           id_text_knows(input, (Slice){id.begin, id.end - 2});
}

static bool repeats_header(const IdTable *table, Slice line) {
    return slice_size(line) == slice_size(table->header) &&
           memcmp(line.begin, table->header.begin, slice_size(line)) == 0;
}

/* What a table's rows hold that the user must hear about. */
typedef struct {
    LineWarning spanning, nameless, commented, overfull, float_suffixed;
} RowWarnings;

static void warn_of_rows(const IdText *input, Slice whole, const RowWarnings *warnings) {
    line_warning_give(
        input, whole, warnings->spanning,
        "a quoted cell spans lines, and any IDs on the lines within it are not read. If the quote is a "
        "stray one, remove it.");
    line_warning_give(input, whole, warnings->nameless, "skipped, with nothing in the ID column.");
    line_warning_give(input, whole, warnings->commented,
                      "skipped as a comment. If it is a row, put quotes around its first cell.");
    line_warning_give(input, whole, warnings->overfull,
                      "more cells than the header has. Put quotes around cells that hold the delimiter.");
    line_warning_give(input, whole, warnings->float_suffixed,
                      "the ID is taken without its '.0', since that is the plan's name.");
}

/* `row` may have its line end. */
static bool spans_lines(Slice row) {
    slice_take_line(&row);
    return slice_size(row) > 0;
}

bool id_table_read(const IdText *input, const IdTable *table, Slice whole, IdRowHandler *handle,
                   void *context, Error *error) {
    RowWarnings warnings = {0};
    Buffer scratch = {0};
    bool ok = true;
    if (spans_lines((Slice){table->header.begin, table->body.begin}))
        line_warning_note(&warnings.spanning, table->header.begin);
    for (Slice text = table->body; ok && slice_size(text) > 0;) {
        Slice after_line = text, after_row = text;
        const Slice whole_line = slice_take_line(&after_line), line = slice_trim(whole_line);
        /* A quote in a comment must not reach into the lines below. */
        Slice comment = whole_line;
        const IdRow row = take_row(table, is_comment(line) ? &comment : &after_row);
        Slice id = id_in_cell(input, row.id, &scratch);
        text = is_comment(line) ? after_line : after_row;
        if (is_comment(line) && !(table->id_column == 0 && id_text_knows(input, id))) {
            /* Its first cell may be a number, as in "#12". */
            if (table->id_column > 0 && row.cells == table->columns && slice_size(id) > 0)
                line_warning_note(&warnings.commented, line.begin);
            continue;
        }
        if (repeats_header(table, line) && !(table->columns == 1 && id_text_knows(input, id)))
            continue;
        if (has_float_suffix(input, id)) {
            id.end -= 2;
            line_warning_note(&warnings.float_suffixed, line.begin);
        }
        if (row.unclosed)
            ok = fail(error, "%s, line %zu: a quote is opened and not closed. Close it, or remove it.",
                      input->name, id_text_line(whole, line.begin));
        else if (scratch.failed)
            ok = fail_memory(error);
        else if (slice_size(id) > 0)
            ok = handle(context, id, (Slice){whole_line.begin, text.begin}, error);
        else if (row.filled > 0)
            line_warning_note(&warnings.nameless, line.begin);
        if (spans_lines((Slice){line.begin, text.begin}))
            line_warning_note(&warnings.spanning, line.begin);
        if (row.filled > table->columns)
            line_warning_note(&warnings.overfull, line.begin);
    }
    warn_of_rows(input, whole, &warnings);
    buffer_free(&scratch);
    return ok;
}
