/* Finds what a mistyped word was probably meant to be. */
#pragma once

typedef struct {
    const char *typed; /* set this, and zero the rest */
    const char *word;  /* the best candidate so far; NULL while none is close enough */
    int distance;
} Nearest;

void nearest_consider(Nearest *nearest, const char *candidate);
