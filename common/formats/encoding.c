#include "common/formats/encoding.h"

#include <stdint.h>
#include <string.h>

#include "common/text.h"

enum { BYTE_ORDER_MARK = 0xfeff, NEVER_IN_UTF8 = 0xff, DOS_END_OF_FILE = 0x1a };

/* Code units wider than a byte. */
typedef struct {
    size_t bytes;
    bool big_endian;
} CodeUnits;

static uint32_t unit_at(const uint8_t *at, CodeUnits units) {
    uint32_t unit = 0;
    for (size_t k = 0; k < units.bytes; k++)
        unit = unit << 8 | at[units.big_endian ? k : units.bytes - 1 - k];
    return unit;
}

/* Without a mark, wide text still shows: most of its units are ASCII, which narrow text's never are. */
static bool is_in_units(const uint8_t *bytes, size_t size, CodeUnits units) {
    if (size >= units.bytes && unit_at(bytes, units) == BYTE_ORDER_MARK)
        return true;
    size_t ascii = 0;
    for (size_t at = 0; at + units.bytes <= size && at < 4096; at += units.bytes) {
        const uint32_t unit = unit_at(bytes + at, units);
        ascii += unit > 0 && unit < 0x80 ? units.bytes : 0;
    }
    return size % units.bytes == 0 && 2 * ascii > (size < 4096 ? size : 4096);
}

static void append_character(Buffer *text, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    const int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(code > 0x10ffff ? NEVER_IN_UTF8 : leads[tail] | code >> 6 * tail)};
    for (int k = 1; k <= tail; k++)
        bytes[k] = (uint8_t)(0x80 | (code >> 6 * (tail - k) & 0x3f));
    buffer_append(text, bytes, (size_t)tail + 1);
}

static void append_units(Buffer *text, const uint8_t *bytes, size_t size, CodeUnits units) {
    size_t at = 0;
    for (; at + units.bytes <= size; at += units.bytes) {
        uint32_t code = unit_at(bytes + at, units);
        const uint32_t next = units.bytes == 2 && at + 4 <= size ? unit_at(bytes + at + 2, units) : 0;
        if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) { /* a surrogate pair */
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        append_character(text, code);
    }
    if (at < size)
        buffer_append(text, &(uint8_t){NEVER_IN_UTF8}, 1);
}

/* Whether there are bytes beyond ASCII, and none of them make a UTF-8 character. A NUL ends `text`. */
static bool is_legacy(const char *text, size_t size) {
    bool beyond_ascii = false;
    for (size_t at = 0; at < size; at++) {
        if ((uint8_t)text[at] < 0x80)
            continue;
        if (text_character_bytes(text + at) > 0)
            return false;
        beyond_ascii = true;
    }
    return beyond_ascii;
}

static void append_windows_1252(Buffer *text, const uint8_t *bytes, size_t size) {
    /* From 0x80 to 0x9f; elsewhere a byte is its own code point. */
    static const uint16_t codes[] = {0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                     0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008d, 0x017d, 0x008f,
                                     0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                     0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    for (size_t at = 0; at < size; at++)
        append_character(text, bytes[at] >= 0x80 && bytes[at] < 0xa0 ? codes[bytes[at] - 0x80] : bytes[at]);
}

static Encoding decode(const uint8_t *bytes, size_t size, Buffer *text) {
    /* UTF-32 first, since its little-endian mark begins with that of UTF-16. */
    static const CodeUnits wide[] = {{.bytes = 4, .big_endian = false},
                                     {.bytes = 4, .big_endian = true},
                                     {.bytes = 2, .big_endian = false},
                                     {.bytes = 2, .big_endian = true}};
    for (size_t k = 0; k < COUNT_OF(wide); k++) {
        if (is_in_units(bytes, size, wide[k])) {
            append_units(text, bytes, size, wide[k]);
            return wide[k].bytes == 2 ? ENCODING_UTF16 : ENCODING_UTF32;
        }
    }
    buffer_append(text, bytes, size);
    if (!is_legacy(text->data, text->size))
        return ENCODING_UTF8;
    buffer_clear(text);
    append_windows_1252(text, bytes, size);
    return ENCODING_WINDOWS_1252;
}

/* Marks are dropped from every line, because files get joined with cat. */
static void tidy_lines(Buffer *text) {
    char *data = text->data;
    size_t size = 0;
    for (size_t at = 0; at < text->size; at++) {
        if (data[at] == '\xef' && (size == 0 || data[size - 1] == '\n') &&
            strncmp(data + at, "\xef\xbb\xbf", 3) == 0)
            at += 2;
        else if (data[at] != '\r')
            data[size++] = data[at];
        else if (data[at + 1] != '\n')
            data[size++] = '\n';
    }
    text->size = size - (size > 0 && data[size - 1] == DOS_END_OF_FILE);
    if (data)
        data[text->size] = '\0';
}

Encoding encoding_to_utf8(const void *bytes, size_t size, Buffer *text) {
    const Encoding encoding = decode(bytes, size, text);
    tidy_lines(text);
    return encoding;
}
