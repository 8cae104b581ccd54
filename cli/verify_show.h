/* The findings of `verify`, as tables and as a picture. */
#pragma once

#include <stddef.h>

#include "common/text.h"
#include "verify/verify.h"

typedef struct {
    Short kernel; /* with the card's number, where there are several */
    Method method;
    bool passed;
    Verdict verdict;
} Finding;

void findings_print(const Finding *findings, size_t count);
bool findings_plot(const Finding *findings, size_t count, const char *path, Error *error);
