#include "analysis/texts.h"

#include <string.h>

#include "common/text.h"

Sentence sentence(const char *format, ...) {
    Sentence out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    text_make_printable(out.text);
    return out;
}

void texts_add_list(Buffer *texts, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = buffer_extend(texts, size);
    if (!text)
        return;
    vsnprintf(text, size, format, arguments);
    text_make_printable(text);
}

void texts_add(Buffer *texts, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    texts_add_list(texts, format, arguments);
    va_end(arguments);
}

const char *texts_next(const Buffer *texts, const char *text) {
    const size_t next = text ? (size_t)(text - texts->data) + strlen(text) + 1 : 0;
    return next < texts->size ? texts->data + next : NULL;
}

int texts_width(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void texts_write_json(const Buffer *texts, Json *json, const char *key) {
    json_open(json, key, '[');
    for (const char *text = NULL; (text = texts_next(texts, text));)
        json_text(json, NULL, text);
    json_close(json, ']');
}

void texts_wrap(const char *text, const char *lead, FILE *out) {
    enum { LINE_BYTES = 92 };
    const int indent = texts_width(lead);
    fputs(lead, out);
    for (int column = indent; *text; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_BYTES)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}
