/* heatfarm run */
#include <stdio.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/driver.h"
#include "cli/hints.h"
#include "cli/options/output_names.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/text.h"
#include "kernels/gpus.h"
#include "plans/read_ahead.h"
#include "report/summary.h"

typedef struct {
    Driver driver;
    Output *output;
} RunDriver;

/* Only a lone rank knows which buildings it will get. One core is left for starting the GPU. */
static void read_while_gpu_starts(Driver *driver, const Results *results) {
    FarmOptions *options = &driver->options;
    if (farm_ranks(driver->farm) > 1 || options->resources.device == CHOICE_CPU || !gpus_runtime())
        return;
    Buffer text = {0};
    size_t count = 0;
    for (const Row *row = results->rows; row < results->rows + results->row_count; row++) {
        if (row->status != STATUS_SOLVED) {
            buffer_append(&text, row->id, strlen(row->id) + 1);
            count++;
        }
    }
    const int threads = options->resources.threads > 0 ? options->resources.threads : machine_cpus();
    IdList unsolved;
    Error only_slower;
    if (ids_adopt(&unsolved, &text, count, &only_slower))
        options->job.source = read_ahead_start(options->job.source, &unsolved, threads - 1);
}

static bool claim(Driver *driver, Error *error) {
    FarmOptions *options = &driver->options;
    if (!output_names_check_data(options->output, options->data, options->list.file, error))
        return false;
    const OutputMode mode = options->resume      ? OUTPUT_RESUME
                            : options->overwrite ? OUTPUT_OVERWRITE
                                                 : OUTPUT_NEW;
    Output *output = ((RunDriver *)driver)->output = driver_claim(driver, options->output, mode, error);
    if (!output)
        return false;
    const Results *results = output_results(output);
    if (results->row_count == 0)
        message("warning: no building falls into this shard, so %s will have no rows.", options->output);
    /* Any solved row may turn out to lack its field. */
    const size_t settled = options->job.fields ? 0 : results_count(results).solved;
    options->resources.buildings = (int64_t)(results->row_count - settled);
    read_while_gpu_starts(driver, results);
    return true;
}

static void warn_of_rows(const Driver *driver, Counts counts) {
    const Settings *settings = &driver->options.job.settings;
    if (counts.capped > 0 && settings->method == METHOD_STEADY)
        message("warning: for %zu building%s the error is not proven to be below --tol: --max-sweeps is too "
                "low, or "
                "--tol is finer than float64 holds such temperatures.",
                counts.capped, text_plural(counts.capped));
    else if (counts.capped > 0)
        message(
            "warning: %zu building%s reached --max-sweeps %d before the tolerance, and count%s as solved.",
            counts.capped, text_plural(counts.capped), settings->max_sweeps, counts.capped == 1 ? "s" : "");
    if (counts.failed > 0)
        message("%zu building%s failed; the reasons are in /buildings/error. After mending the plans, add "
                "--resume "
                "to try them again.",
                counts.failed, text_plural(counts.failed));
}

/* What a run makes is its file, so a summary that nobody can receive must not change its exit code. */
static bool print_summary(const Driver *driver, const Results *results, Error *error) {
    const char *path = driver->options.output;
    if (!summary_print(results, true, stdout, error))
        return false;
    const Run *run = &results->runs[results->run_count - 1];
    printf("Wrote %s after %s: %s to start, %s to solve.\n", path,
           text_duration(clock_now() - driver->began).text, text_duration(run->startup_seconds).text,
           text_duration(run->seconds).text);
    if (fflush(stdout) != 0 || ferror(stdout))
        message("warning: %s is written, but standard output did not take its summary.", path);
    clearerr(stdout);
    return true;
}

static ExitCode solve(Driver *driver) {
    Output *output = ((RunDriver *)driver)->output;
    read_ahead_stop(driver->options.job.source);
    int workers;
    farm_workers(driver->farm, &workers);
    const RoundEnd end = driver_round(driver, output, &driver->options.policy, workers);
    if (end == ROUND_FAILED) {
        driver_say_resume(driver, "finished buildings are kept. Once that is put right, carry on with:");
        return EXIT_CANNOT_RUN;
    }
    const Results *results = output_results(output);
    const Counts counts = results_count(results);
    warn_of_rows(driver, counts);
    Error error;
    if (!print_summary(driver, results, &error))
        return command_failed(&error);
    if (end == ROUND_FINISHED)
        hints_print(&driver->options, results);
    if (counts.pending == 0 && (end == ROUND_FINISHED || !driver->options.job.fields))
        return counts.failed > 0 ? EXIT_SOME_FAILED : EXIT_DONE;
    driver_say_resume(driver, "stopped early; finished buildings are kept. Carry on with:");
    return EXIT_PENDING;
}

static void release(Driver *driver) {
    output_close(((RunDriver *)driver)->output);
}

static const Option run_options[] = {
    {"output", "FILE", "The result file, in HDF5", option_text, offsetof(FarmOptions, output), .letter = 'o'},
    {"schedule", NULL, "Hand out buildings on demand (the default), or in one block for each worker",
     option_choice, offsetof(FarmOptions, policy.schedule), schedule_names},
    {0},
};

static FarmOptions parse(int argc, char **argv) {
    FarmOptions options = farm_options_default();
    const Operands operands = command_parse(&command_run, argc, argv, &options);
    farm_options_finish(&command_run, &options, operands.word[0], CHOICE_AUTO);
    return options;
}

static void run_vet(int argc, char **argv) {
    parse(argc, argv);
}

static ExitCode run_main(int argc, char **argv) {
    RunDriver run = {{parse(argc, argv), argv, claim, solve, release}};
    return driver_run(&run.driver);
}

const Command command_run = {
    .name = "run",
    .usage = "DATA -o OUT.h5 [options]",
    .summary = "Solve the buildings in a folder, a zip or a pack",
    .description =
        "Solves the floorplans in DATA, which is a folder, a zip or a pack. It writes one row for each to "
        "OUT.h5, and prints the summary. It works alone, under mpirun and under srun.\n\n"
        "Finished rows go to OUT.h5.journal at once, so --resume finishes a run that was stopped or "
        "killed. Exits with 3 if some buildings failed, and with 4 if some are still pending.",
    .example = "heatfarm run plans -o results.h5\n"
               "mpirun -np 16 heatfarm run plans -o results.h5 --device cpu --resume",
    .groups = {{run_options}, FARM_OPTION_GROUPS},
    .least_operands = 1,
    .most_operands = 1,
    .uses_mpi = true,
    .main = run_main,
    .vet = run_vet,
};
