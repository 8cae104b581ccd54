/* Text laid out for a terminal. */
#pragma once

#include <stdio.h>

/* The characters, not the bytes, of UTF-8 text. */
int terminal_width(const char *text);

/* Prints a wrapped paragraph. Its first line starts with `prefix`, and the others with as many spaces. */
void terminal_paragraph(const char *text, const char *prefix, FILE *out);
