/* A formatted phrase or sentence, returned by value. */
#pragma once

#include "common/error.h"

typedef struct {
    char text[512];
} Sentence;

/* Users' text passes through here, so the result is made printable. */
Sentence sentence(const char *format, ...) PRINTF_LIKE(1, 2);

/* Users' text on one line, as a table's cell or a legend needs it. */
Sentence sentence_line(const char *text);
