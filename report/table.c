#include "report/table.h"

#include <string.h>

#include "analysis/texts.h"

Table table_begin(const char *columns, const char *headings) {
    Table table = {columns};
    for (const char *column = columns; *column; column++) {
        const int length = (int)strcspn(headings, "|");
        table_cell(&table, "%.*s", length, headings);
        headings += length + (headings[length] == '|');
    }
    return table;
}

void table_cell(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    texts_add_list(&table->cells, format, arguments);
    va_end(arguments);
}

bool table_print(Table table, FILE *out, Error *error) {
    const size_t columns = strlen(table.columns);
    int widths[COLUMN_LIMIT] = {0};
    size_t column = 0;
    for (const char *cell = NULL; (cell = texts_next(&table.cells, cell)); column = (column + 1) % columns)
        if (texts_width(cell) > widths[column])
            widths[column] = texts_width(cell);
    column = 0;
    for (const char *cell = NULL; (cell = texts_next(&table.cells, cell)); column = (column + 1) % columns) {
        const int spare = widths[column] - texts_width(cell);
        const bool left = table.columns[column] == 'l', last = column + 1 == columns;
        fprintf(out, "  %*s%s%*s%s", left ? 0 : spare, "", cell, left && !last ? spare : 0, "",
                last ? "\n" : "");
    }
    const bool whole = !table.cells.failed;
    buffer_free(&table.cells);
    return whole || fail_memory(error);
}
