#include "common/formats/quantity.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

static const Short not_measured = {"not measured"};

static Short three_digits(double value, const char *prefix, const char *unit) {
    const int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;
    Short out;
    snprintf(out.text, sizeof out.text, "%.*f %s%s", decimals, value, prefix, unit);
    return out;
}

Short quantity_fixed(double value, int decimals) {
    if (!isfinite(value))
        return not_measured;
    const bool rounds_to_zero = fabs(value) < 0.5 * pow(10, -decimals); /* and would read "-0.00" */
    Short out;
    snprintf(out.text, sizeof out.text, "%.*f", decimals, rounds_to_zero ? 0 : value);
    return out;
}

Short quantity_percent(double share) {
    if (!isfinite(share))
        return not_measured;
    if (share > 1e-9 && share <= 0.005)
        return (Short){"<1%"};
    if (share >= 0.995 && share < 1 - 1e-9)
        return (Short){">99%"};
    Short out;
    snprintf(out.text, sizeof out.text, "%.30s%%", quantity_fixed(100 * share, 0).text);
    return out;
}

Short quantity_seconds(double seconds) {
    if (!isfinite(seconds))
        return not_measured;
    if (seconds >= 99.95)
        return text_duration(seconds);
    if (seconds < 1e-8)
        return three_digits(0, "", "s");
    if (seconds >= 0.9995)
        return three_digits(seconds, "", "s");
    return seconds >= 0.9995e-3 ? three_digits(seconds * 1e3, "m", "s")
                                : three_digits(seconds * 1e6, "µ", "s");
}

Short quantity_joules(double joules) {
    return joules < 0.9995 ? three_digits(joules * 1e3, "m", "J") : quantity_si(joules, "J");
}

Short quantity_si(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    if (!isfinite(value))
        return not_measured;
    const char *const *prefix = prefixes;
    for (; value >= 999.5 && **prefix != 'E'; prefix++)
        value /= 1000;
    return three_digits(value, *prefix, unit);
}
