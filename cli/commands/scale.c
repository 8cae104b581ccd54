/* heatfarm scale */
#include <stdio.h>
#include <unistd.h>

#include "analysis/study.h"
#include "cli/command_table.h"
#include "cli/driver.h"
#include "cli/scale_folder.h"
#include "report/study_print.h"

typedef struct {
    Driver driver;
    ScaleOptions options;
    /* The warm-up's result is thrown away, but its claim is kept: it locks the whole study. */
    Path warm_up_path;
    Output *warm_up;
    bool warm;
} Scaling;

static int most_workers(const ScaleOptions *options) {
    return options->counts.workers[options->counts.count - 1];
}

/* Never more than --threads accepts: settle_counts() then says that the list asks for too many. */
static int threads_for(int workers, const ResourceRequest *resources) {
    const bool has_teams =
        resources->team > 1 && (!resources->kernel || worker_set_allows_teams(resources->kernel));
    const int64_t threads = (int64_t)workers * (has_teams ? resources->team : 1);
    return threads < THREAD_LIMIT ? (int)threads : THREAD_LIMIT;
}

static bool prepare(Driver *driver, Error *error) {
    Scaling *scaling = (Scaling *)driver;
    FarmOptions *options = &driver->options;
    if (farm_ranks(driver->farm) == 1 && options->resources.device == CHOICE_CPU &&
        options->resources.threads == 0 && scaling->options.counts.count > 0)
        options->resources.threads = threads_for(most_workers(&scaling->options), &options->resources);
    Results wanted;
    if (!driver_wanted(driver, &wanted, error))
        return false;
    const bool ok =
        (wanted.row_count > 0 || fail(error, "no building falls into this shard. Use fewer shards.")) &&
        files_make_folder(options->output, error) && scale_folder_check(options, &wanted, error) &&
        path_format(&scaling->warm_up_path, error, "%s/.warm-up", options->output) &&
        (scaling->warm_up = output_claim(scaling->warm_up_path.text, OUTPUT_OVERWRITE, &wanted,
                                         options->job.source, message, error));
    results_free(&wanted);
    return ok;
}

/* Brings the plans into the page cache and the cores up to speed. */
static RoundEnd warm_up(Scaling *scaling) {
    Policy policy = scaling->driver.options.policy;
    policy.label = "warm-up";
    scaling->warm = true;
    const RoundEnd end =
        driver_round(&scaling->driver, scaling->warm_up, &policy, most_workers(&scaling->options));
    unlink(scaling->warm_up_path.text);
    return end;
}

static RoundEnd make_run(Scaling *scaling, int place) {
    Driver *driver = &scaling->driver;
    const ScaleRun run = scale_run_at(&scaling->options, place);
    Path path;
    Error error;
    if (!path_format(&path, &error, "%s/%s", driver->options.output, scale_run_name(run).text))
        return driver_failed(&error);
    if (scale_run_is_made(path.text))
        return ROUND_FINISHED;
    const RoundEnd warmed = scaling->warm ? ROUND_FINISHED : warm_up(scaling);
    if (warmed != ROUND_FINISHED)
        return warmed;

    char label[96];
    snprintf(label, sizeof label, "run %d of %d, %s on %d", place + 1, scale_run_count(&scaling->options),
             schedule_names[run.schedule], run.workers);
    Policy policy = driver->options.policy;
    policy.schedule = run.schedule;
    policy.label = label;
    policy.fields = NULL; /* the warm-up has checked the folder, and the fields there are its own */
    Output *output = driver_claim(driver, path.text, OUTPUT_OVERWRITE, &error);
    const RoundEnd end = output ? driver_round(driver, output, &policy, run.workers) : driver_failed(&error);
    output_close(output);
    return end;
}

/* Loading has shown that the runs agree, so any whole one speaks for all. */
static size_t count_failed(const Study *study) {
    for (const StudyFile *file = study->files; file < study->files + study->file_count; file++) {
        const Counts counts = results_count(&file->results);
        if (counts.pending == 0)
            return counts.failed;
    }
    return 0;
}

static ExitCode conclude(const Scaling *scaling) {
    Study study = {0};
    Error error;
    bool ok = scale_folder_load(scaling->driver.options.output, &study, &error);
    const size_t failed = ok ? count_failed(&study) : 0;
    if (ok) {
        message("all runs gave the same table.");
        study_warn(&study);
        if (scaling->options.json)
            study_print_json(&study, stdout);
        else
            ok = study_print(&study, stdout, &error);
    }
    if (failed > 0)
        message("%zu building%s failed in every run; 'heatfarm check' says why. After mending the plans, "
                "start again with --overwrite.",
                failed, text_plural(failed));
    study_free(&study);
    return !ok ? command_failed(&error) : failed > 0 ? EXIT_SOME_FAILED : EXIT_DONE;
}

static bool settle_counts(Scaling *scaling, Error *error) {
    int available;
    farm_workers(scaling->driver.farm, &available);
    if (scaling->options.counts.count == 0)
        scaling->options.counts = scale_default_counts(available);
    if (most_workers(&scaling->options) > available)
        return fail(error,
                    "--workers asks for %d, but this job has %d. Launch more ranks, add --threads, or "
                    "shorten the list.",
                    most_workers(&scaling->options), available);
    if (most_workers(&scaling->options) == 1)
        message("warning: one worker alone shows no speedup. Launch more ranks, or add --threads.");
    return true;
}

static ExitCode study(Driver *driver) {
    Scaling *scaling = (Scaling *)driver;
    Error error;
    if (!settle_counts(scaling, &error) ||
        (driver->options.overwrite && !scale_folder_clear(driver->options.output, &error)))
        return command_failed(&error);
    RoundEnd end = ROUND_FINISHED;
    for (int place = 0; end == ROUND_FINISHED && place < scale_run_count(&scaling->options); place++)
        end = make_run(scaling, place);
    if (end == ROUND_FINISHED)
        return conclude(scaling);
    driver_say_resume(driver, "the study stopped early; finished runs are kept. Carry on with:");
    return end == ROUND_FAILED ? EXIT_CANNOT_RUN : EXIT_PENDING;
}

static void release(Driver *driver) {
    output_close(((Scaling *)driver)->warm_up);
}

static ScaleOptions parse(int argc, char **argv) {
    ScaleOptions options = scale_options_default();
    const Operands operands = command_parse(&command_scale, argc, argv, &options);
    farm_options_finish(&command_scale, &options.farm, operands.word[0], CHOICE_CPU);
    return options;
}

static void scale_vet(int argc, char **argv) {
    parse(argc, argv);
}

static ExitCode scale_main(int argc, char **argv) {
    const ScaleOptions options = parse(argc, argv);
    Scaling scaling = {{options.farm, argv, prepare, study, release}, options};
    return driver_run(&scaling.driver);
}

const Command command_scale = {
    .name = "scale",
    .usage = "DATA -o STUDY [options]",
    .summary = "Measure speedup against the number of workers",
    .description =
        "Solves the same buildings again and again, on more and more of the job's workers and under both "
        "schedules. Launch it once, with all the ranks or threads that the largest run needs. After a "
        "warm-up, "
        "each run becomes an ordinary result file in the folder STUDY.\n\n"
        "It checks that all runs gave the same table, and prints median times, speedup, Karp-Flatt and "
        "Amdahl's "
        "fit. 'heatfarm report STUDY' then explains them. It solves on the CPU unless --device says "
        "otherwise.",
    .example = "mpirun -np 16 heatfarm scale plans -o study --first 100\n"
               "heatfarm scale plans -o study --workers 1,2,4 --repeats 5",
    .groups = {{scale_options}, FARM_OPTION_GROUPS},
    .least_operands = 1,
    .most_operands = 1,
    .uses_mpi = true,
    .main = scale_main,
    .vet = scale_vet,
};
