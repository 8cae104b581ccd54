#include "report/terminal.h"

#include <string.h>

int terminal_width(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void terminal_paragraph(const char *text, const char *prefix, FILE *out) {
    enum { LINE_BYTES = 92 };
    const int indent = terminal_width(prefix);
    fputs(prefix, out);
    for (int column = indent; *text; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_BYTES)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}
