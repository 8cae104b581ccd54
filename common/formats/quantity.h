/* Measured quantities as people read them. Each function spells NaN as "not measured". */
#pragma once

#include "common/text.h"

Short quantity_fixed(double value, int decimals);

/* A share of 1, as "62%". What is not quite none or all reads "<1%" or ">99%". */
Short quantity_percent(double share);

/* Three digits in a fitting unit: "35.1 µs", "1.25 s", "4 min 05 s". */
Short quantity_seconds(double seconds);

/* "45.6 mJ", "1.23 J", "7.89 kJ". */
Short quantity_joules(double joules);

/* Three digits with a decimal prefix: "5.20 GFLOP/s" for the unit "FLOP/s". */
Short quantity_si(double value, const char *unit);
