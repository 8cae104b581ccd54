#include "cli/launch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/build.h"
#include "cli/signals.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/version.h"
#include "farm/launcher.h"
#include "plans/fields.h"
#include "plans/folder.h"

/* MPI_Finalize() waits for every rank, and for ever if one has stopped. All is published by then. */
enum { FAREWELL_SECONDS = 30 };
enum { SAMPLE_TRIES = 64 };

bool launch_wanted(const Launch *launch, Results *wanted, Error *error) {
    const FarmOptions *options = &launch->options;
    const IdList *list = &launch->ids;
    const Shard shard = options->list.shard;
    *wanted = (Results){.settings = options->job.settings,
                        .listing = {shard.index, shard.count, (int64_t)list->count,
                                    ids_checksum(list, list->count), (int64_t)launch->listed}};
    for (size_t k = 0; k < shard_size(shard, list->count); k++) {
        const size_t place = shard_place(shard, k);
        const Row row = row_pending(list->ids[place], (int64_t)place);
        if (!results_add_row(wanted, &row, error)) {
            results_free(wanted);
            return false;
        }
    }
    return true;
}

Output *launch_claim(const Launch *launch, const char *path, OutputMode mode, Error *error) {
    Results wanted;
    return launch_wanted(launch, &wanted, error)
               ? output_claim(path, mode, &wanted, launch->options.job.source, message, error)
               : NULL;
}

/* A building whose files are there, by which other nodes can tell whether they see the plans; or "". */
static const char *find_sample(const Launch *launch) {
    for (size_t k = 0; k < launch->ids.count && k < SAMPLE_TRIES; k++)
        if (source_stamp(launch->options.job.source, launch->ids.ids[k]) != 0)
            return launch->ids.ids[k];
    return "";
}

static bool same_kind(const WorkerInfo *one, const WorkerInfo *other) {
    return strcmp(one->kernel, other->kernel) == 0 && strcmp(one->model, other->model) == 0;
}

static void say_workers(const Launch *launch) {
    int count;
    const WorkerInfo *workers = farm_workers(launch->farm, &count);
    Buffer kinds = {0};
    for (int k = 0; k < count; k++) {
        int first = 0, alike = 0;
        while (!same_kind(&workers[first], &workers[k]))
            first++;
        for (int other = k; first == k && other < count; other++)
            alike += same_kind(&workers[other], &workers[k]);
        if (alike > 0)
            buffer_printf(&kinds, "%s%d %s%s (%s, kernel %s)", k ? ", " : "", alike,
                          workers[k].device == DEVICE_CUDA ? "GPU" : "CPU thread", text_plural((size_t)alike),
                          workers[k].model, workers[k].kernel);
    }
    const int ranks = farm_ranks(launch->farm);
    message("solving on %s in %d rank%s", buffer_text(&kinds), ranks, text_plural((size_t)ranks));
    buffer_free(&kinds);
}

static bool prepare(Launch *launch, Error *error) {
    const FarmOptions *options = &launch->options;
    if (options->wish.dedicated_master && farm_ranks(launch->farm) == 1)
        return fail(error, "with --dedicated-master, one rank leaves nobody to solve. Launch two or more, or "
                           "leave the option out.");
    return list_options_load(&options->list, options->job.source, &launch->ids, &launch->listed, error) &&
           launch->prepare(launch, error);
}

/* Collective. Returns the exit code on rank 0. */
static ExitCode work(Launch *launch) {
    const bool leads = farm_rank(launch->farm) == 0;
    Error error;
    const Source *source = launch->options.job.source = folder_open(launch->options.data, PIPES_READ, &error);
    if (!farm_agree(launch->farm, source && (!leads || prepare(launch, &error)), &error) ||
        !farm_hire(launch->farm, &launch->options.job, &launch->options.wish, find_sample(launch)))
        return EXIT_CANNOT_RUN;
    signals_started();
    if (!leads) {
        farm_serve(launch->farm);
        return EXIT_DONE;
    }
    say_workers(launch);
    launch->startup = clock_now() - launch->began;
    return launch->lead(launch);
}

ExitCode launch_farm(Launch *launch) {
    launch->began = clock_now();
    Error error;
    launch->farm = farm_open(signals_catch(launcher_rank() == 0), &error);
    if (!launch->farm)
        return launcher_rank() == 0 ? command_failed(&error) : EXIT_DONE;
    const ExitCode worked = work(launch);
    /* A launcher ends the job as soon as one rank fails, so only the rank that ends last may. */
    const ExitCode code = farm_rank(launch->farm) == 0 ? worked : EXIT_DONE;
    if (launch->finish && farm_rank(launch->farm) == 0)
        launch->finish(launch);
    fflush(stdout);
    signals_exit_within(FAREWELL_SECONDS, code);
    farm_close(launch->farm, (int)code);
    ids_free(&launch->ids);
    source_release(launch->options.job.source);
    return code;
}

static const char *job_id(void) {
    const char *slurm = getenv("SLURM_JOB_ID"), *lsf = getenv("LSB_JOBID");
    return slurm ? slurm : lsf ? lsf : "";
}

static Master *open_master(const Launch *launch, Output *output, const Policy *policy, int workers,
                           double since, Error *error) {
    Buffer command = {0}, build = {0};
    for (char **word = launch->argv; *word; word++) {
        buffer_printf(&command, "%s", word == launch->argv ? "" : " ");
        buffer_shell_word(&command, *word);
    }
    build_describe(&build);
    const Run run = {
        .start_time = clock_unix(),
        .startup_seconds = launch->startup + clock_now() - since,
        .process_seconds = NAN,
        .ranks = farm_ranks(launch->farm),
        .command = buffer_text(&command),
        .version = HEATFARM_VERSION,
        .build = buffer_text(&build),
        .data = launch->options.data,
        .schedule = schedule_names[policy->schedule],
        .job_id = job_id(),
    };
    int all;
    Master *master = master_open(policy, launch->options.job.source, output, &run,
                                 farm_workers(launch->farm, &all), workers, error);
    buffer_free(&command);
    buffer_free(&build);
    return master;
}

RoundEnd launch_failed(const Error *error) {
    command_failed(error);
    return ROUND_FAILED;
}

/* Those of this run's cancelled threads, and of earlier runs that were killed. */
static void remove_field_drafts(const char *folder, const Results *results) {
    IdIndex buildings = {0};
    Error only_litter;
    if (results_index(results, &buildings, &only_litter))
        fields_remove_drafts(folder, &buildings);
    id_index_free(&buildings);
}

RoundEnd launch_round(Launch *launch, Output *output, const Policy *policy, int workers) {
    const double since = clock_now();
    Error error, fault;
    Master *master = open_master(launch, output, policy, workers, since, &error);
    if (!master)
        return launch_failed(&error);
    launch->begun = true;
    const RoundEnd end = farm_lead(launch->farm, master, &fault);
    const bool recorded = master_close(master, &error);
    if (end == ROUND_FAILED)
        command_failed(&fault);
    const double process_seconds = launch->startup + clock_now() - since;
    if (!recorded || !output_publish(output, process_seconds, farm_peak_memory(launch->farm), &error))
        return launch_failed(&error);
    if (policy->fields)
        remove_field_drafts(policy->fields, output_results(output));
    return end;
}

void launch_say_resume(const Launch *launch, const char *lead_in) {
    if (!launch->begun)
        return;
    Buffer line = {0};
    if (farm_ranks(launch->farm) > 1)
        buffer_printf(&line, " %s %d", launcher_command(), farm_ranks(launch->farm));
    bool flagged = false; /* after "--" a flag would be an operand */
    for (char **word = launch->argv; *word; word++) {
        if (!flagged && (strcmp(*word, "--overwrite") == 0 || strcmp(*word, "--resume") == 0))
            continue;
        buffer_printf(&line, "%s", !flagged && strcmp(*word, "--") == 0 ? " --resume " : " ");
        flagged |= strcmp(*word, "--") == 0;
        buffer_shell_word(&line, *word);
    }
    message("%s\n %s%s", lead_in, buffer_text(&line), flagged ? "" : " --resume");
    buffer_free(&line);
}
