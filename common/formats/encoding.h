/* Text files as editors and spreadsheets save them, brought to one form. */
#pragma once

#include "common/buffer.h"

typedef enum { ENCODING_UTF8, ENCODING_UTF16, ENCODING_UTF32, ENCODING_WINDOWS_1252 } Encoding;

/* Fills the empty `text` with `bytes` as UTF-8, with "\n" for CR and CRLF, and without byte order marks
 * at the starts of lines or DOS's end-of-file mark. What is damaged stays invalid, for the caller to
 * find. Returns what the bytes were taken for; Windows-1252 is only ever a guess. */
Encoding encoding_to_utf8(const void *bytes, size_t size, Buffer *text);
