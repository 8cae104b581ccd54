#include "cli/manual/manual.h"

#include "cli/command_table.h"
#include "common/text.h"

static const char *const forms[] = {"man", "bash", NULL};
static void (*const writers[])(const Command *const *commands, FILE *out) = {manual_page, manual_completion};

static ExitCode manual(int argc, char **argv) {
    const Operands operands = command_parse(&command_manual, argc, argv, NULL);
    writers[operands.count ? text_find(forms, operands.word[0]) : 0](command_table, stdout);
    return EXIT_DONE;
}

const Command command_manual = {
    .name = "manual",
    .usage = "[man|bash]",
    .summary = "Print the man page, or completion for bash",
    .description =
        "Prints the source of the man page (the default), or a script that completes commands, options "
        "and their values in bash. 'make install' installs both.",
    .example = "heatfarm manual man | man -l -\n"
               "source <(heatfarm manual bash)",
    .most_operands = 1,
    .first_operand = forms,
    .main = manual,
};
