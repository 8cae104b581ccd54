#include "plans/generate/generate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/command_table.h"
#include "common/model/ids.h"
#include "common/text.h"
#include "farm/launcher.h"

static bool option_seed(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    char *end;
    errno = 0;
    *(uint64_t *)target = strtoull(text, &end, 10);
    return (*text >= '0' && *text <= '9' && !*end && errno == 0) ||
           fail(expected, "a whole number from 0 to %" PRIu64, UINT64_MAX);
}

static const Option generate_options[] = {
    {.name = "count",
     .value = "N",
     .help = "How many plans to write; their IDs are 1 to N",
     .parse = option_count,
     .offset = offsetof(GenerateOptions, count)},
    {.name = "seed",
     .value = "S",
     .help = "Which series of plans (default 1)",
     .parse = option_seed,
     .offset = offsetof(GenerateOptions, seed)},
    {.name = "size",
     .value = "N",
     .help = "Cells per side, from 1 to 16384 (default 512, as in the real plans)",
     .parse = option_count,
     .offset = offsetof(GenerateOptions, size)},
    {.name = "overwrite",
     .help = "Write into a folder that already holds plans, replacing those with the same IDs",
     .parse = option_switch,
     .offset = offsetof(GenerateOptions, overwrite)},
    {0},
};

static ExitCode generate_main(int argc, char **argv) {
    GenerateOptions options = {.size = GENERATE_USUAL_SIZE, .seed = 1};
    const char *folder = command_parse(&command_generate, argc, argv, &options).word[0];
    if (options.count == 0)
        command_misused(&command_generate, "say how many plans to write, as in --count 24.");
    if (options.count > ID_LIMIT)
        command_misused(&command_generate, "--count can be %d at most.", ID_LIMIT);
    if (options.size > GENERATE_SIZE_LIMIT)
        command_misused(&command_generate, "--size can be %d at most.", GENERATE_SIZE_LIMIT);
    if (launcher_rank() > 0) /* under mpirun by habit: the ranks would only fight over the files */
        return EXIT_DONE;
    Error error;
    if (!generate_folder(folder, &options, &error))
        return command_failed(&error);
    message("wrote %d plan%s of %d x %d cells to %s", options.count, text_plural((size_t)options.count),
            options.size, options.size, folder);
    return EXIT_DONE;
}

const Command command_generate = {
    .name = "generate",
    .usage = "DATA --count N [options]",
    .summary = "Write realistic floorplans to try things on",
    .description =
        "Writes made-up floorplans and their building_ids.txt into the folder DATA, in the format of "
        "the real ones. At the default size they need about as much work as the real ones, and "
        "2.4 MB of disk each.\n\n"
        "A plan depends only on the seed, the size and its ID: it is the same on every machine, "
        "whatever the count.",
    .example = "heatfarm generate plans --count 100\n"
               "heatfarm generate tiny --count 10000 --size 16 --seed 7",
    .groups = {{.options = generate_options}},
    .least_operands = 1,
    .most_operands = 1,
    .main = generate_main,
};
