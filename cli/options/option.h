/* One option of a command, as a row of a table, and the parsers of the common kinds of value. */
#pragma once

#include <stddef.h>

#include "common/error.h"

typedef struct Option Option;

/* Stores what `text` means at `target`, or says what was expected, as in "a whole number from 1". */
typedef bool OptionParser(const Option *option, const char *text, void *target, Error *expected);

struct Option {
    const char *name;  /* without the dashes; NULL ends a table */
    const char *value; /* what help calls its value: "N", "FILE", "DIR"; NULL for a switch or choices */
    const char *help;
    OptionParser *parse;
    size_t offset;              /* of its target in the table's struct */
    const char *const *choices; /* for option_choice(), NULL-terminated */
    char letter;                /* its short form, or 0 */
    bool dashed;                /* its value may start with "--", and is not taken for the next option */
};

OptionParser option_switch;   /* bool */
OptionParser option_text;     /* const char *, not empty */
OptionParser option_choice;   /* int or an enumeration: the place among the choices */
OptionParser option_count;    /* int, 1 or more */
OptionParser option_whole;    /* int, 0 or more */
OptionParser option_positive; /* double, finite and above 0 */

/* Prints a warning about the command line, once however many ranks were launched. */
void option_warn(const char *format, ...) PRINTF_LIKE(1, 2);
