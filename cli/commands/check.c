#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/options/list_options.h"
#include "common/machine.h"
#include "common/text.h"
#include "farm/launcher.h"
#include "plans/folder.h"

enum {
    ROUND = 1024,      /* plans read between printings, which keeps the faults in list order */
    USUAL_THREADS = 8, /* at most: this is often run on a login node */
    THREAD_LIMIT = 256,
};

typedef struct {
    ListOptions list;
    int threads;
} CheckOptions;

typedef struct {
    Source *source;
    size_t count;
    atomic_size_t next;
    const char *ids[ROUND];
    Error faults[ROUND]; /* empty for a sound plan */
} Round;

static void *read_plans(void *argument) {
    Round *round = argument;
    const Settings settings = settings_default(METHOD_JACOBI, STOP_CHANGE);
    Plan plan = {0};
    for (size_t k; (k = atomic_fetch_add(&round->next, 1)) < round->count;)
        if (source_load(round->source, round->ids[k], &settings, &plan, &round->faults[k]))
            round->faults[k].message[0] = '\0';
    plan_free(&plan);
    return NULL;
}

/* Threads that cannot be started are done without. */
static void read_round(Round *round, int threads) {
    pthread_t others[THREAD_LIMIT];
    int started = 0;
    atomic_store(&round->next, 0);
    while (started + 1 < threads && pthread_create(&others[started], NULL, read_plans, round) == 0)
        started++;
    read_plans(round);
    while (started > 0)
        pthread_join(others[--started], NULL);
}

static size_t print_faults(const Round *round) {
    size_t faults = 0;
    for (size_t k = 0; k < round->count; k++) {
        if (!*round->faults[k].message)
            continue;
        char line[ID_STORED_BYTES + ERROR_BYTES + 2];
        snprintf(line, sizeof line, "%s: %s", round->ids[k], round->faults[k].message);
        text_make_printable(line);
        for (char *line_break = line; (line_break = strchr(line_break, '\n'));)
            *line_break = '?';
        puts(line);
        faults++;
    }
    fflush(stdout);
    return faults;
}

static ExitCode check_plans(Round *round, const IdList *list, const CheckOptions *options) {
    const size_t total = shard_size(options->list.shard, list->count);
    size_t faults = 0;
    for (size_t done = 0; done < total; done += round->count) {
        round->count = total - done < ROUND ? total - done : ROUND;
        for (size_t k = 0; k < round->count; k++)
            round->ids[k] = list->ids[shard_place(options->list.shard, done + k)];
        read_round(round, options->threads);
        faults += print_faults(round);
    }
    printf("Checked %zu plan%s: %zu good, %zu bad.\n", total, text_plural(total), total - faults, faults);
    return faults > 0 ? EXIT_SOME_FAILED : EXIT_DONE;
}

static ExitCode check_main(int argc, char **argv) {
    const int cpus = machine_cpus();
    CheckOptions options = {LIST_OPTIONS_DEFAULT, cpus < USUAL_THREADS ? cpus : USUAL_THREADS};
    const char *folder = command_parse(&command_check, argc, argv, &options).word[0];
    if (options.threads > THREAD_LIMIT)
        command_misused(&command_check, "--threads can be %d at most.", THREAD_LIMIT);
    if (launcher_rank() > 0) /* under mpirun by habit: one report is enough */
        return EXIT_DONE;
    Error error;
    IdList list = {0};
    Round *round = calloc(1, sizeof *round);
    const bool ready = (round || fail_memory(&error)) &&
                       (round->source = folder_open(folder, PIPES_REFUSED, &error)) &&
                       list_options_load(&options.list, round->source, &list, NULL, &error);
    const ExitCode code = ready ? check_plans(round, &list, &options) : command_failed(&error);
    ids_free(&list);
    if (round)
        source_release(round->source);
    free(round);
    return code;
}

static const Option check_options[] = {
    {"threads", "N", "Plans read at once (default: one a CPU, up to 8)", option_count,
     offsetof(CheckOptions, threads)},
    {0},
};

const Command command_check = {
    .name = "check",
    .usage = "DATA [options]",
    .summary = "Read every plan without solving, and list what is wrong",
    .description =
        "Reads the plans in the folder DATA just as 'run' would, and prints a line for each one that "
        "would fail: its ID, the file, the cause and the remedy. Exits with 3 if there are any.",
    .example = "heatfarm check plans\n"
               "heatfarm check plans --ids chosen.csv",
    .groups = {{list_options, offsetof(CheckOptions, list)}, {check_options}},
    .least_operands = 1,
    .most_operands = 1,
    .main = check_main,
};
