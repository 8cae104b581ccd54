/* The man page and bash's completion, from the tables of commands and options. */
#pragma once

#include <stdio.h>

void manual_page(FILE *out);
void manual_completion(FILE *out);
