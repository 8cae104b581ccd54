/* A table of text, filled once and shown on a terminal or on the page. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

enum { COLUMN_LIMIT = 10 };

typedef struct {
    /* A letter for each column: 'l' is text, 'r' a number, and 'g' a number that the page colours as
     * good, fair or poor. */
    const char *columns;
    Buffer cells; /* by rows, the headings first; see texts.h */
} Table;

/* `headings` has one for each column, separated by '|'. */
Table table_begin(const char *columns, const char *headings);
void table_cell(Table *table, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the table, indented, and frees it. */
bool table_print(Table table, FILE *out, Error *error);
