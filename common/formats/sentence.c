#include "common/formats/sentence.h"

#include <stdarg.h>
#include <stdio.h>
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

Sentence sentence_line(const char *text) {
    Sentence line = sentence("%s", text);
    for (char *at = line.text; (at = strchr(at, '\n'));)
        *at = ' ';
    return line;
}
