#include "common/formats/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/error.h"

static bool take_prefix(Slice *text, const char *prefix) {
    const size_t size = strlen(prefix);
    const bool found = slice_size(*text) >= size && memcmp(text->begin, prefix, size) == 0;
    text->begin += found ? size : 0;
    return found;
}

static Slice without_suffix(Slice text, const char *suffix) {
    const size_t size = strlen(suffix);
    const bool found = slice_size(text) > size && memcmp(text.end - size, suffix, size) == 0;
    return found ? slice_trim((Slice){text.begin, text.end - size}) : text;
}

static bool means_absent(const char *word) {
    static const char *const words[] = {"", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "infinity"};
    for (size_t k = 0; k < COUNT_OF(words); k++)
        if (strcasecmp(word, words[k]) == 0)
            return true;
    return false;
}

Decimal decimal_read(Slice text) {
    text = without_suffix(without_suffix(slice_trim(text), "%"), "°C");
    take_prefix(&text, "'"); /* a spreadsheet's mark of text */
    const bool negative = take_prefix(&text, "-") || take_prefix(&text, "−");
    if (!negative)
        take_prefix(&text, "+");
    Decimal decimal = {.kind = DECIMAL_OTHER, .value = NAN};
    char digits[400] = "";
    if (slice_size(text) >= sizeof digits || memchr(text.begin, '\0', slice_size(text)))
        return decimal;
    memcpy(digits, text.begin, slice_size(text));
    if (means_absent(digits))
        return (Decimal){.kind = DECIMAL_ABSENT, .value = NAN};
    if (!strchr("0123456789.,", *digits) || digits[strspn(digits, "0123456789.,eEdD+-")])
        return decimal;
    char *mark = strpbrk(digits, ".,"), *exponent = strpbrk(digits, "dD"), *end;
    if (mark && strpbrk(mark + 1, ".,"))
        return (Decimal){.kind = DECIMAL_GROUPED, .value = NAN};
    if (mark) {
        decimal.mark = *mark;
        *mark = '.';
    }
    if (exponent)
        *exponent = 'e';
    const double value = strtod(digits, &end);
    if (!*end && isfinite(value))
        decimal = (Decimal){.kind = DECIMAL_NUMBER, .value = negative ? -value : value, .mark = decimal.mark};
    return decimal;
}
