/* Tables with a column of buildings' IDs, as people and spreadsheets save them: any of three delimiters, a
 * title above the header, comments, and other columns on either side. ID lists and tables of statistics are
 * both read so. docs/input.md has the rules. */
#pragma once

#include "common/buffer.h"
#include "common/formats/cells.h"

/* A file that is being read. */
typedef struct {
    const char *name;                                   /* for messages */
    Buffer *warnings;                                   /* one per line */
    bool (*knows)(const void *context, const char *id); /* whether there is such a building; may be NULL */
    const void *context;
    bool has_header; /* it cannot be a plain list, so "Building ID" and "building" head the IDs too */
} IdText;

/* The bytes as UTF-8, kept in the empty `text`. That is the `whole` of the calls below. */
Slice id_text_decode(const IdText *input, const void *bytes, size_t size, Buffer *text);

/* Passes each warning on, using them up. */
void ids_notify(Buffer *warnings, Notify *notify);

bool id_text_knows(const IdText *input, Slice id);

/* A comment begins at a '#' that comes first or follows a space. */
Slice id_text_without_comment(const IdText *input, Slice trimmed);

/* The number of the line that holds `at`, from 1. */
size_t id_text_line(Slice whole, const char *at);

/* Lines of one kind that the user must hear about. Zeroed is none. */
typedef struct {
    size_t count;
    const char *first;
} LineWarning;

void line_warning_note(LineWarning *warning, const char *line);
void line_warning_give(const IdText *input, Slice whole, LineWarning warning, const char *what);

typedef struct {
    Slice header, body;
    Slice headings; /* from the header's first cell on, for cell_take() */
    char delimiter;
    size_t columns, id_column;
    int rank; /* of the ID column's name; 0 if there is no table */
} IdTable;

IdTable id_table_find(const IdText *input, Slice whole);

/* Whether a heading is `name`, such as "mean_temp", but for letter case, the marks between its words and a
 * unit in brackets. */
bool id_table_heading_is(TextCell cell, const char *name);

/* `row` is all of its cells, for cell_take(). `id` lasts only for the call. */
typedef bool IdRowHandler(void *context, Slice id, Slice row, Error *error);

/* Hands on each row that has an ID. */
bool id_table_read(const IdText *input, const IdTable *table, Slice whole, IdRowHandler *handle,
                   void *context, Error *error);
