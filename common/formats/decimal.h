/* Numbers in tables, as programs and spreadsheets of any country write them. */
#pragma once

#include "common/formats/cells.h"

typedef enum {
    DECIMAL_NUMBER,
    DECIMAL_ABSENT,  /* nothing, or a word for that or for infinity, such as "NaN" or "#N/A" */
    DECIMAL_GROUPED, /* it has several points or commas, so some must be marks between thousands */
    DECIMAL_OTHER,
} DecimalKind;

typedef struct {
    DecimalKind kind;
    double value; /* NaN unless it is a number */
    char mark;    /* before its decimals: '.', ',' or 0 */
} Decimal;

/* Takes a decimal point or comma, Unicode's minus, Fortran's exponent, and a last "%" or "°C". */
Decimal decimal_read(Slice text);
