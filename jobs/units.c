#include "jobs/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum { LONGEST_DAYS = 365, LARGEST_TEBIBYTES = 1 };

typedef struct {
    const char *name;
    double factor;
} Unit;

static const Unit in_seconds[] = {{"d", 86400}, {"h", 3600}, {"m", 60}, {"min", 60}, {"s", 1}, {0}};

static const Unit in_mebibytes[] = {
    {"K", 0x1p-10},
    {"KB", 0x1p-10},
    {"KiB", 0x1p-10},
    {"M", 1},
    {"MB", 1},
    {"MiB", 1},
    {"G", 0x1p10},
    {"GB", 0x1p10},
    {"GiB", 0x1p10},
    {"T", 0x1p20},
    {"TB", 0x1p20},
    {"TiB", 0x1p20},
    {0},
};

/* Reads a decimal number and its unit, and moves `text` past them. Returns the unit, or NULL. */
static const Unit *read_amount(const char **text, const Unit *units, double *amount) {
    char *name;
    const double number = strtod(*text, &name);
    /* strtod() alone would also take signs, exponents and hexadecimals. */
    if (name == *text || name != *text + strspn(*text, DIGITS "."))
        return NULL;
    const size_t length = strcspn(name, DIGITS);
    for (const Unit *unit = units; unit->name; unit++) {
        if (strlen(unit->name) == length && strncasecmp(unit->name, name, length) == 0) {
            *amount = number * unit->factor;
            *text = name + length;
            return unit;
        }
    }
    return NULL;
}

/* The seconds in "1h30m", whose units must fall; 0 if it is not of that form. */
static double read_duration(const char *text) {
    double seconds = 0;
    for (double previous = INFINITY; *text;) {
        double amount;
        const Unit *unit = read_amount(&text, in_seconds, &amount);
        if (!unit || unit->factor >= previous)
            return 0;
        previous = unit->factor;
        seconds += amount;
    }
    return seconds;
}

/* The seconds in "H:MM:SS", which has only one reading; 0 if it is not of that form. */
static double read_clock(const char *text) {
    double seconds = 0;
    for (int field = 0; field < 3; field++) {
        const size_t length = strspn(text, DIGITS);
        const double number = strtod(text, NULL);
        if (text[length] != (field < 2 ? ':' : '\0') || (field ? length != 2 || number >= 60 : length == 0))
            return 0;
        seconds = 60 * seconds + number;
        text += length + 1;
    }
    return seconds;
}

bool units_minutes(const char *text, int *minutes, Error *expected) {
    const char *colon = strchr(text, ':');
    if (colon && !strchr(colon + 1, ':'))
        return fail(expected, "a time with units, such as 90m or 1h30m (1:30 is ambiguous: 90 seconds to "
                              "Slurm, 90 minutes to LSF)");
    /* Rounded to seconds first, or 1.1h would come to a hair over 66 minutes. */
    const double seconds = round(colon ? read_clock(text) : read_duration(text));
    if (seconds < 1 || seconds > LONGEST_DAYS * 86400.0)
        return fail(expected, "a time with units, such as 90m, 2h or 1d12h, from 1s to %dd", LONGEST_DAYS);
    *minutes = (int)ceil(seconds / 60);
    return true;
}

bool units_mebibytes(const char *text, int *mebibytes, Error *expected) {
    double amount;
    if (!read_amount(&text, in_mebibytes, &amount) || *text || amount < 1 ||
        amount > LARGEST_TEBIBYTES * 0x1p20)
        return fail(expected, "a size with a unit, such as 500M or 2G, from 1M to %dT", LARGEST_TEBIBYTES);
    *mebibytes = (int)ceil(amount);
    return true;
}
