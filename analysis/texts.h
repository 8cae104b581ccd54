/* Sentences, and lists of them. Users' text passes through here, so all of it is made printable. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/formats/json.h"

/* A phrase or a sentence, returned by value. */
typedef struct {
    char text[512];
} Sentence;

Sentence sentence(const char *format, ...) PRINTF_LIKE(1, 2);

/* A list is strings end to end in a Buffer, which also remembers a lack of memory. */
void texts_add(Buffer *texts, const char *format, ...) PRINTF_LIKE(2, 3);
void texts_add_list(Buffer *texts, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The string after `text`, or the first if that is NULL. NULL after the last. */
const char *texts_next(const Buffer *texts, const char *text);

/* The characters, not the bytes, of UTF-8 text. */
int texts_width(const char *text);

void texts_write_json(const Buffer *texts, Json *json, const char *key);

/* Prints a paragraph. Its first line starts with `lead`, and the others with as many spaces. */
void texts_wrap(const char *text, const char *lead, FILE *out);
