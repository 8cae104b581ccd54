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
#include "plans/source.h"

enum {
    CHUNK_PLANS = 1024,       /* plans read between printings, which keeps the faults in list order */
    DEFAULT_THREAD_LIMIT = 8, /* low, since this is often run on a login node */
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
    const char *ids[CHUNK_PLANS];
    Error faults[CHUNK_PLANS]; /* empty for a good plan */
} CheckChunk;

static void *read_plans(void *argument) {
    CheckChunk *chunk = argument;
    const Settings settings = settings_default(METHOD_JACOBI, STOP_CHANGE);
    Plan plan = {0};
    for (size_t k; (k = atomic_fetch_add(&chunk->next, 1)) < chunk->count;)
        if (source_load(chunk->source, chunk->ids[k], &settings, &plan, &chunk->faults[k]))
            chunk->faults[k].message[0] = '\0';
    plan_free(&plan);
    return NULL;
}

/* If a thread cannot be started, the others do its share. */
static void read_chunk(CheckChunk *chunk, int threads) {
    pthread_t others[THREAD_LIMIT];
    int started = 0;
    atomic_store(&chunk->next, 0);
    while (started + 1 < threads && pthread_create(&others[started], NULL, read_plans, chunk) == 0)
        started++;
    read_plans(chunk);
    while (started > 0)
        pthread_join(others[--started], NULL);
}

static size_t print_faults(const CheckChunk *chunk) {
    size_t faults = 0;
    for (size_t k = 0; k < chunk->count; k++) {
        if (!*chunk->faults[k].message)
            continue;
        char line[ID_STORED_BYTES + ERROR_BYTES + 2];
        snprintf(line, sizeof line, "%s: %s", chunk->ids[k], chunk->faults[k].message);
        text_make_printable(line);
        for (char *line_break = line; (line_break = strchr(line_break, '\n'));)
            *line_break = '?';
        puts(line);
        faults++;
    }
    fflush(stdout);
    return faults;
}

static ExitCode check_plans(CheckChunk *chunk, const IdList *list, const CheckOptions *options) {
    const size_t total = shard_size(options->list.shard, list->count);
    size_t faults = 0;
    for (size_t done = 0; done < total; done += chunk->count) {
        chunk->count = total - done < CHUNK_PLANS ? total - done : CHUNK_PLANS;
        for (size_t k = 0; k < chunk->count; k++)
            chunk->ids[k] = list->ids[shard_place(options->list.shard, done + k)];
        read_chunk(chunk, options->threads);
        faults += print_faults(chunk);
    }
    printf("Checked %zu plan%s: %zu good, %zu bad.\n", total, text_plural(total), total - faults, faults);
    return faults > 0 ? EXIT_SOME_FAILED : EXIT_DONE;
}

static ExitCode check_main(int argc, char **argv) {
    const int cpus = machine_cpus();
    CheckOptions options = {.list = LIST_OPTIONS_DEFAULT,
                            .threads = cpus < DEFAULT_THREAD_LIMIT ? cpus : DEFAULT_THREAD_LIMIT};
    const char *folder = command_parse(&command_check, argc, argv, &options).word[0];
    if (options.threads > THREAD_LIMIT)
        command_misused(&command_check, "--threads can be %d at most.", THREAD_LIMIT);
    if (launcher_rank() > 0) /* under mpirun by habit: one report is enough */
        return EXIT_DONE;
    Error error;
    IdList list = {0};
    CheckChunk *chunk = calloc(1, sizeof *chunk);
    const bool ready = (chunk || fail_memory(&error)) &&
                       (chunk->source = source_open(folder, PIPES_REFUSED, &error)) &&
                       list_options_load(&options.list, chunk->source, &list, NULL, &error);
    const ExitCode code = ready ? check_plans(chunk, &list, &options) : command_failed(&error);
    ids_free(&list);
    if (chunk)
        source_release(chunk->source);
    free(chunk);
    return code;
}

static const Option check_options[] = {
    {.name = "threads",
     .value = "N",
     .help = "Plans read at once (default: one per CPU, up to 8)",
     .parse = option_count,
     .offset = offsetof(CheckOptions, threads)},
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
    .groups = {{.options = list_options, .offset = offsetof(CheckOptions, list)}, {.options = check_options}},
    .least_operands = 1,
    .most_operands = 1,
    .main = check_main,
};
