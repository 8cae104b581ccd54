/* A growing run of bytes, for text, messages and arrays. A zeroed Buffer is empty. Running out of
 * memory sets `failed` and makes further appends do nothing, so that callers check once, at the end. */
#pragma once

#include <stddef.h>

#include "common/error.h"

typedef struct {
    char *data; /* followed by a NUL once anything has been appended */
    size_t size, capacity;
    bool failed;
} Buffer;

/* Adds `size` unset bytes and returns them, or NULL. Earlier pointers into the buffer go stale. */
void *buffer_extend(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends `word` so that a POSIX shell reads it back as that one word, quoting it only if needed. */
void buffer_shell_word(Buffer *buffer, const char *word);

/* The contents as a string; never NULL. */
const char *buffer_text(const Buffer *buffer);

/* Empties the buffer but keeps its memory. */
void buffer_clear(Buffer *buffer);
void buffer_free(Buffer *buffer);
