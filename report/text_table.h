/* A table of text, filled once and shown on a terminal or on the page. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

enum { TEXT_TABLE_COLUMN_LIMIT = 16 };

typedef struct {
    /* A letter for each column: 'l' is text, 'r' a number, and 'g' a number that the page colours as
     * good, fair or poor. */
    const char *columns;
    Buffer cells; /* by rows, the headings first; a text list */
} TextTable;

/* `headings` has one for each column, separated by '|'. */
TextTable text_table_begin(const char *columns, const char *headings);
void text_table_cell(TextTable *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the table, indented, and frees it. */
bool text_table_print(TextTable table, FILE *out, Error *error);
