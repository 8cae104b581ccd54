#include "common/formats/text_list.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

void text_list_vadd(Buffer *texts, const char *format, va_list arguments) {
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

void text_list_add(Buffer *texts, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_list_vadd(texts, format, arguments);
    va_end(arguments);
}

const char *text_list_next(const Buffer *texts, const char *text) {
    const size_t next = text ? (size_t)(text - texts->data) + strlen(text) + 1 : 0;
    return next < texts->size ? texts->data + next : NULL;
}
