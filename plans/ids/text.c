/* Finds the IDs in a list's text: one column of a table if there is a header, or else every line.
 * Only blank lines and comments are dropped in silence. Where a line could be either an ID or
 * something else, it is an ID if the source has a plan of that name. */
#include "plans/ids/text.h"

#include <string.h>
#include <strings.h>

#include "common/text.h"

enum { TITLE_LINE_LIMIT = 100 }; /* above a header, not counting blank lines and comments */

static bool is_comment(Slice trimmed) {
    return slice_size(trimmed) > 0 && *trimmed.begin == '#';
}

static bool has_content(Slice trimmed) {
    return slice_size(trimmed) > 0 && !is_comment(trimmed);
}

static bool names_plan(const IdDraft *draft, Slice id) {
    if (!draft->source || slice_size(id) > ID_BYTES || memchr(id.begin, '\0', slice_size(id)))
        return false;
    char text[ID_BYTES + 1] = "";
    memcpy(text, id.begin, slice_size(id));
    return source_has(draft->source, text);
}

/* A comment begins at a '#' that comes first or follows a space. */
static Slice without_comment(const IdDraft *draft, Slice trimmed) {
    Slice id = trimmed;
    for (const char *at = trimmed.end; at-- > trimmed.begin;) {
        if (*at != '#' || (at > trimmed.begin && at[-1] != ' ' && at[-1] != '\t'))
            continue;
        if (names_plan(draft, id))
            break;
        id = slice_trim((Slice){trimmed.begin, at});
        if (at == trimmed.begin)
            break;
    }
    return id;
}

/* As in "Building ID", or a row of cells. */
static bool looks_like_table(Slice line) {
    static const char start[] = "building";
    const size_t size = slice_size(line);
    return memchr(line.begin, ',', size) || memchr(line.begin, ';', size) || memchr(line.begin, '\t', size) ||
           (size > strlen(start) && strncasecmp(line.begin, start, strlen(start)) == 0 &&
            strncasecmp(line.end - 2, "id", 2) == 0);
}

static bool read_lines(IdDraft *draft, Slice text, Error *error) {
    while (slice_size(text) > 0) {
        const Slice id = without_comment(draft, slice_trim(slice_take_line(&text)));
        if (draft->count == 0 && draft->source && looks_like_table(id) && !names_plan(draft, id))
            buffer_printf(
                draft->warnings,
                "%s has no header field building_id or id, so each whole line is taken as an ID. If it "
                "is a table, give the column of IDs one of those names.\n",
                draft->name);
        if (slice_size(id) > 0 && !id_draft_add(draft, id, error))
            return false;
    }
    return true;
}

typedef struct {
    Slice header, body;
    char delimiter;
    size_t columns, id_column;
    int rank; /* of the ID column's name; 0 if there is none */
} IdTable;

static bool spells(Slice slice, const char *word) {
    return slice_size(slice) == strlen(word) && strncasecmp(slice.begin, word, slice_size(slice)) == 0;
}

/* Beside a building_id, a plain id is likely to number the rows. */
static int rank_of_name(TextCell cell) {
    const Slice name = slice_trim(cell.quoted ? cell.text : without_comment(&(IdDraft){0}, cell.text));
    return spells(name, "building_id") ? 2 : spells(name, "id");
}

static IdTable split_header(Slice text, char delimiter) {
    IdTable table = {.delimiter = delimiter, .body = text};
    for (TextCell cell = {0}; !cell.last; table.columns++) {
        cell = cell_take(&table.body, delimiter);
        if (cell.unclosed)
            return (IdTable){0};
        if (rank_of_name(cell) > table.rank) {
            table.rank = rank_of_name(cell);
            table.id_column = table.columns;
        }
    }
    table.header = slice_trim(slice_take_line(&text));
    table.delimiter = table.columns > 1 ? delimiter : '\n';
    return table;
}

/* The table that `text` is, if its first line is a header. */
static IdTable read_header(Slice text) {
    IdTable best = {0};
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        const IdTable table = split_header(text, *delimiter);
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
static IdTable read_commented_header(Slice comment, Slice text) {
    IdTable table = read_header((Slice){comment.begin + 1, comment.end});
    table.header = comment;
    table.body = text;
    Slice next = slice_trim(slice_take_line(&text));
    const bool fits = table.columns > 1 && has_content(next) && read_header(next).rank == 0 &&
                      take_row(&table, &next).cells == table.columns;
    return fits ? table : (IdTable){0};
}

static size_t line_number(Slice whole, const char *at) {
    size_t number = 1;
    for (const char *before = whole.begin; before < at; before++)
        number += *before == '\n';
    return number;
}

/* Lines of one kind that the user must hear about. */
typedef struct {
    size_t count;
    const char *first;
} LineWarning;

static void note(LineWarning *warning, const char *line) {
    if (warning->count++ == 0)
        warning->first = line;
}

static void warn(const IdDraft *draft, Slice whole, LineWarning warning, const char *what) {
    if (warning.count > 0)
        buffer_printf(draft->warnings, "%s: %zu line%s, from line %zu: %s\n", draft->name, warning.count,
                      text_plural(warning.count), line_number(whole, warning.first), what);
}

/* A line that names a plan is no title, and then a lone "id" further down is no header. */
static IdTable find_table(const IdDraft *draft, Slice whole) {
    LineWarning title = {0};
    bool title_names_plan = false;
    for (Slice text = whole; slice_size(text) > 0 && title.count <= TITLE_LINE_LIMIT;) {
        const Slice from_here = text, line = slice_trim(slice_take_line(&text));
        const IdTable table = is_comment(line) ? read_commented_header(line, text) : read_header(from_here);
        if (table.rank > 0 && (!title_names_plan || (table.columns > 1 && !names_plan(draft, line)))) {
            warn(draft, whole, title, "skipped as a title above the header.");
            return table;
        }
        if (has_content(line))
            note(&title, line.begin);
        if (has_content(line) && names_plan(draft, line))
            title_names_plan = true;
    }
    return (IdTable){0};
}

/* `heatfarm export` puts a ' before what a spreadsheet would take for a formula. Others' tables do not. */
static bool is_guarded(const IdDraft *draft, Slice id) {
    return slice_size(id) >= 2 && id.begin[0] == '\'' && id.begin[1] != '\0' &&
           strchr("=+-@'", id.begin[1]) &&
           (!names_plan(draft, id) || names_plan(draft, (Slice){id.begin + 1, id.end}));
}

/* The ID that a cell stands for. It may be put together in `scratch`. */
static Slice id_in_cell(const IdDraft *draft, TextCell cell, Buffer *scratch) {
    Slice id = cell.text;
    if (is_guarded(draft, id))
        id.begin++;
    if (!cell.quoted)
        return without_comment(draft, id);
    buffer_clear(scratch);
    for (const char *at = id.begin; at < id.end; at += *at == '"' ? 2 : 1)
        buffer_append(scratch, at, 1);
    return (Slice){buffer_text(scratch), buffer_text(scratch) + scratch->size};
}

/* pandas writes 10000 as 10000.0 once a column has a gap. */
static bool has_float_suffix(const IdDraft *draft, Slice id) {
    return slice_size(id) > 2 && memcmp(id.end - 2, ".0", 2) == 0 && !names_plan(draft, id) &&
           names_plan(draft, (Slice){id.begin, id.end - 2});
}

static bool repeats_header(const IdTable *table, Slice line) {
    return slice_size(line) == slice_size(table->header) &&
           memcmp(line.begin, table->header.begin, slice_size(line)) == 0;
}

/* What a table's rows hold that the user must hear about. */
typedef struct {
    LineWarning spanning, nameless, commented, overfull, float_suffixed;
} RowWarnings;

static void warn_of_rows(const IdDraft *draft, Slice whole, const RowWarnings *warnings) {
    warn(draft, whole, warnings->spanning,
         "a quoted cell spans lines, and any IDs on the lines within it are not read. If the quote is a "
         "stray one, remove it.");
    warn(draft, whole, warnings->nameless, "skipped, with nothing in the ID column.");
    warn(draft, whole, warnings->commented,
         "skipped as a comment. If it is a row, put quotes around its first cell.");
    warn(draft, whole, warnings->overfull,
         "more cells than the header has. Put quotes around cells that hold the delimiter.");
    warn(draft, whole, warnings->float_suffixed,
         "the ID is taken without its '.0', since that is the plan's name.");
}

/* `row` may have its line end. */
static bool spans_lines(Slice row) {
    slice_take_line(&row);
    return slice_size(row) > 0;
}

static bool read_table(IdDraft *draft, const IdTable *table, Slice whole, Error *error) {
    RowWarnings warnings = {0};
    Buffer scratch = {0};
    bool ok = true;
    if (spans_lines((Slice){table->header.begin, table->body.begin}))
        note(&warnings.spanning, table->header.begin);
    for (Slice text = table->body; ok && slice_size(text) > 0;) {
        Slice after_line = text, after_row = text;
        const Slice whole_line = slice_take_line(&after_line), line = slice_trim(whole_line);
        /* A quote in a comment must not reach into the lines below. */
        Slice comment = whole_line;
        const IdRow row = take_row(table, is_comment(line) ? &comment : &after_row);
        Slice id = id_in_cell(draft, row.id, &scratch);
        text = is_comment(line) ? after_line : after_row;
        if (is_comment(line) && !(table->id_column == 0 && names_plan(draft, id))) {
            /* Its first cell may be a number, as in "#12". */
            if (table->id_column > 0 && row.cells == table->columns && slice_size(id) > 0)
                note(&warnings.commented, line.begin);
            continue;
        }
        if (repeats_header(table, line) && !(table->columns == 1 && names_plan(draft, id)))
            continue;
        if (has_float_suffix(draft, id)) {
            id.end -= 2;
            note(&warnings.float_suffixed, line.begin);
        }
        if (row.unclosed)
            ok = fail(error, "%s, line %zu: a quote is opened and not closed. Close it, or remove it.",
                      draft->name, line_number(whole, line.begin));
        else if (scratch.failed)
            ok = fail_memory(error);
        else if (slice_size(id) > 0)
            ok = id_draft_add(draft, id, error);
        else if (row.filled > 0)
            note(&warnings.nameless, line.begin);
        if (spans_lines((Slice){line.begin, text.begin}))
            note(&warnings.spanning, line.begin);
        if (row.filled > table->columns)
            note(&warnings.overfull, line.begin);
    }
    warn_of_rows(draft, whole, &warnings);
    buffer_free(&scratch);
    return ok;
}

bool ids_read_text(IdDraft *draft, Slice text, Error *error) {
    const IdTable table = find_table(draft, text);
    return table.rank > 0 ? read_table(draft, &table, text, error) : read_lines(draft, text, error);
}
