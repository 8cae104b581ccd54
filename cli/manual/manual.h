/* The man page and bash's completion, from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* `commands` is NULL-terminated. */
void manual_page(const Command *const *commands, FILE *out);
void manual_completion(const Command *const *commands, FILE *out);
