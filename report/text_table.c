#include "report/text_table.h"

#include <string.h>

#include "common/formats/text_list.h"
#include "report/terminal.h"

TextTable text_table_begin(const char *columns, const char *headings) {
    TextTable table = {.columns = columns};
    for (const char *column = columns; *column; column++) {
        const int length = (int)strcspn(headings, "|");
        text_table_cell(&table, "%.*s", length, headings);
        headings += length + (headings[length] == '|');
    }
    return table;
}

void text_table_cell(TextTable *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_list_vadd(&table->cells, format, arguments);
    va_end(arguments);
}

bool text_table_print(TextTable table, FILE *out, Error *error) {
    const size_t columns = strlen(table.columns);
    int widths[TEXT_TABLE_COLUMN_LIMIT] = {0};
    size_t column = 0;
    for (const char *cell = NULL; (cell = text_list_next(&table.cells, cell));
         column = (column + 1) % columns)
        if (terminal_width(cell) > widths[column])
            widths[column] = terminal_width(cell);
    column = 0;
    for (const char *cell = NULL; (cell = text_list_next(&table.cells, cell));
         column = (column + 1) % columns) {
        const int spare = widths[column] - terminal_width(cell);
        const bool left = table.columns[column] == 'l', last = column + 1 == columns;
        fprintf(out, "  %*s%s%*s%s", left ? 0 : spare, "", cell, left && !last ? spare : 0, "",
                last ? "\n" : "");
    }
    const bool whole = !table.cells.failed;
    buffer_free(&table.cells);
    return whole || fail_memory(error);
}
