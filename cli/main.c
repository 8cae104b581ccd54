/* Finds the command that was asked for, and runs it. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command_table.h"
#include "cli/help.h"
#include "cli/nearest.h"
#include "common/version.h"

static const Command *find_command(const char *name) {
    Nearest nearest = {.typed = name};
    for (int k = 0; command_table[k]; k++) {
        if (strcmp(command_table[k]->name, name) == 0)
            return command_table[k];
        nearest_consider(&nearest, command_table[k]->name);
    }
    if (nearest.word)
        command_misused(NULL, "there is no command '%s'. Did you mean '%s'?", name, nearest.word);
    command_misused(NULL, "there is no command '%s'.", name);
}

static ExitCode dispatch(int argc, char **argv) {
    if (argc < 2) {
        help_overview(command_table, stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0)
        puts("heatfarm " HEATFARM_VERSION);
    else if (!help_asked(argv[1]) && strcmp(argv[1], "help") != 0)
        return find_command(argv[1])->main(argc, argv);
    else if (argc > 2)
        help_command(find_command(argv[2]), stdout);
    else
        help_overview(command_table, stdout);
    return EXIT_DONE;
}

/* A closed stream's number would go to the next file opened, and messages would land in the journal. The
 * stand-in is read-only, so that writing still fails. */
static void plug_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv) {
    plug_closed_streams();
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size comes as an error of the write */
    const ExitCode code = dispatch(argc, argv);
    Error error;
    if (fflush(stdout) != 0)
        error_set_errno(&error, "cannot write to standard output");
    else if (ferror(stdout)) /* the write that failed is long past, and its errno with it */
        error_set(&error, "cannot write to standard output: it is closed, or its disk is full.");
    else
        return (int)code;
    return (int)command_failed(&error);
}
