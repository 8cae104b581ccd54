#include "common/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *buffer_extend(Buffer *buffer, size_t size) {
    buffer->failed |= size > SIZE_MAX / 4 - buffer->size;
    if (buffer->failed)
        return NULL;
    const size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        const size_t capacity = needed > 2 * buffer->capacity ? needed + 64 : 2 * buffer->capacity;
        char *data = realloc(buffer->data, capacity);
        buffer->failed = !data;
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    void *target = buffer_extend(buffer, size);
    if (target && size > 0)
        memcpy(target, bytes, size);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *target = buffer_extend(buffer, length);
    if (!target)
        return;
    va_start(arguments, format);
    vsnprintf(target, length + 1, format, arguments);
    va_end(arguments);
}

void buffer_shell_word(Buffer *buffer, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && word[strspn(word, plain)] == '\0') {
        buffer_printf(buffer, "%s", word);
        return;
    }
    buffer_printf(buffer, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_printf(buffer, "'\\''");
        else
            buffer_append(buffer, word, 1);
    }
    buffer_printf(buffer, "'");
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

void buffer_clear(Buffer *buffer) {
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
