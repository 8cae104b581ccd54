/* The text of --help, from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "common/buffer.h"

/* Whether `word` is -h or --help. */
bool help_asked(const char *word);

/* `commands` is NULL-terminated. */
void help_overview(const Command *const *commands, FILE *out);
void help_command(const Command *command, FILE *out);

/* Appends the option as it is typed: "-o, --output FILE" or "--stop change|residual|fixed". */
void help_option_form(const Option *option, Buffer *form);

/* Whether the option is one of the command's, and no earlier one of its name hides it. */
bool help_shows(const Command *command, const Option *option);
