/* A text list: strings end to end in a Buffer, which also remembers a lack of memory. */
#pragma once

#include <stdarg.h>

#include "common/buffer.h"

/* Users' text passes through here, so each string is made printable. */
void text_list_add(Buffer *texts, const char *format, ...) PRINTF_LIKE(2, 3);
void text_list_vadd(Buffer *texts, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The string after `text`, or the first if that is NULL. NULL after the last. */
const char *text_list_next(const Buffer *texts, const char *text);
