#include "common/formats/sentence.h"

#include <stdarg.h>
#include <stdio.h>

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
