#include "jobs/script.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command_table.h"
#include "cli/help.h"
#include "cli/script_words.h"
#include "common/files.h"
#include "common/text.h"
#include "jobs/submit.h"
#include "jobs/units.h"
#include "kernels/gpus.h"
#include "kernels/kernel.h"

typedef struct {
    ClusterJob job;
    bool submit;
} ScriptOptions;

static bool option_time(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    return units_minutes(text, target, expected);
}

static bool option_size(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    return units_mebibytes(text, target, expected);
}

static bool option_module(const Option *option, const char *text, void *target, Error *expected) {
    Modules *modules = target;
    if (modules->count == MODULE_LIMIT)
        return fail(expected, "at most %d modules", MODULE_LIMIT);
    return option_text(option, text, &modules->name[modules->count++], expected);
}

#define IN_JOB(field) offsetof(ScriptOptions, job.field)

static const Option script_options[] = {
    {.name = "nodes",
     .value = "N",
     .help = "Nodes (default 1)",
     .parse = option_count,
     .offset = IN_JOB(nodes)},
    {.name = "ranks",
     .value = "N",
     .help = "MPI ranks in all, spread evenly over the nodes (default one per node, or one per GPU)",
     .parse = option_count,
     .offset = IN_JOB(ranks)},
    {.name = "threads",
     .value = "N",
     .help = "Cores per rank (default 1, or the command's --threads-per-building, or 4 for each of its GPUs)",
     .parse = option_count,
     .offset = IN_JOB(threads)},
    {.name = "gpus",
     .value = "N",
     .help = "GPUs per node (default 0)",
     .parse = option_whole,
     .offset = IN_JOB(gpus)},
    {.name = "memory",
     .value = "SIZE",
     .help = "Memory per core, with a unit: 500M, 2G (default 1G)",
     .parse = option_size,
     .offset = IN_JOB(mebibytes)},
    {.name = "time",
     .value = "TIME",
     .help = "The time limit, with units: 90m, 2h, 1d12h (default 1h)",
     .parse = option_time,
     .offset = IN_JOB(minutes)},
    {.name = "queue",
     .value = "NAME",
     .help = "LSF's queue, or Slurm's partition",
     .parse = option_text,
     .offset = IN_JOB(queue)},
    {.name = "account",
     .value = "NAME",
     .help = "Slurm's account, or LSF's project",
     .parse = option_text,
     .offset = IN_JOB(account)},
    {.name = "name",
     .value = "NAME",
     .help = "The name of the job and of its log (default heatfarm)",
     .parse = option_text,
     .offset = IN_JOB(name)},
    {.name = "module",
     .value = "NAME",
     .help = "Load this module first; give it once for each",
     .parse = option_module,
     .offset = IN_JOB(modules)},
    {.name = "array",
     .value = "N",
     .help = "Split a run into N jobs, each with these resources, and merge their files afterwards",
     .parse = option_count,
     .offset = IN_JOB(shards)},
    {.name = "launcher",
     .help = "What starts the ranks (default srun under Slurm, mpirun under LSF)",
     .parse = option_choice,
     .offset = IN_JOB(launcher),
     .choices = job_launcher_names},
    {.name = "submit",
     .help = "Hand the script to sbatch or bsub instead of printing it",
     .parse = option_switch,
     .offset = offsetof(ScriptOptions, submit)},
    {0},
};

/* Without the "--", the parser would only complain of the first option that is not ours. */
static void require_separator(int argc, char **argv) {
    for (int k = 2; k < argc; k++)
        if (strcmp(argv[k], "--") == 0 || help_asked(argv[k]))
            return;
    command_misused(&command_script,
                    "script needs '--' and then the job's command, as in: heatfarm script slurm "
                    "--ranks 16 -- run plans -o results.h5");
}

static const Command *job_command(const char *name) {
    if (strcmp(name, command_run.name) == 0)
        return &command_run;
    if (strcmp(name, command_scale.name) == 0)
        return &command_scale;
    command_misused(&command_script, "the job's command, after '--', starts with run or scale, not '%s'.",
                    name);
}

/* As it was typed if the shell found it on the path, which the job inherits; otherwise in full. */
static const char *program_for_job(const char *typed, Path *full) {
    return strchr(typed, '/') && realpath(typed, full->text) ? full->text : typed;
}

static void refuse_conflicts(const ClusterJob *job, const ScriptWords *words) {
    if (words->overwrite)
        command_misused(&command_script,
                        "a job script always resumes, so that submitting it again loses nothing. Leave out "
                        "--overwrite; to start again, remove %s or choose another name.",
                        words->output);
    if (job->shards && strcmp(words->command, "run") != 0)
        command_misused(&command_script, "--array splits a run; %s needs all its workers in one job.",
                        words->command);
    if (job->shards && words->shard)
        command_misused(&command_script,
                        "--array gives each element its own --shard. Leave out one of the two.");
}

static Method method_asked(const ScriptWords *words) {
    return words->method ? (Method)text_find(method_names, words->method) : METHOD_JACOBI;
}

/* "auto", "cpu", "cuda" or a kernel's name. Only Jacobi's method goes to a GPU unasked. */
static const char *device_asked(const ClusterJob *job, const ScriptWords *words) {
    if (words->kernel)
        return words->kernel;
    const char *device = words->device ? words->device : job->device;
    if (device && strcmp(device, "auto") != 0)
        return device;
    return method_asked(words) == METHOD_JACOBI ? "auto" : "cpu";
}

static int team_asked(const ScriptWords *words) {
    return words->team ? (int)strtol(words->team, NULL, 10) : 1;
}

static void adopt_words(ClusterJob *job, const ScriptWords *words) {
    const int threads = words->threads ? (int)strtol(words->threads, NULL, 10) : job->threads;
    if (job->threads && threads != job->threads)
        command_misused(&command_script, "--threads is %d before '--' and %d after it. Give it once.",
                        job->threads, threads);
    job->threads = threads == 0 && words->team && job->gpus == 0 ? team_asked(words) : threads;
    job->command = words->command;
    job->data = words->data;
    job->output = words->output;
    job->options = words->options;
    if (words->device || words->kernel)
        return;
    /* Left to itself, a run of plain sweeps takes any GPU that it sees, even another job's. Other methods and
     * studies take none. */
    const Method method = method_asked(words);
    if (job->gpus == 0)
        job->device = "cpu";
    else if ((strcmp(words->command, "scale") == 0 || method != METHOD_JACOBI) &&
             kernel_offers(kernel_fastest(DEVICE_CUDA), method))
        job->device = "cuda";
}

static int count_workers(const ClusterJob *job, const ScriptWords *words) {
    if (job->gpus && strcmp(device_asked(job, words), "cpu") != 0)
        return job->gpus * job->nodes;
    return (job->ranks - words->dedicated_master) * (job->threads / team_asked(words));
}

static void refuse_too_few_workers(const ClusterJob *job, const ScriptWords *words) {
    if (words->dedicated_master && job->ranks == 1)
        command_misused(&command_script,
                        "with --dedicated-master, one rank leaves nobody to solve. Add --ranks 2 or more.");
    if (team_asked(words) > job->threads)
        command_misused(&command_script,
                        "--threads-per-building is %d, but a rank would have %d thread%s. Raise --threads.",
                        team_asked(words), job->threads, text_plural((size_t)job->threads));
    const int workers = count_workers(job, words);
    for (const char *at = words->workers; at; at = strchr(at, ',')) {
        at += *at == ',';
        const long wanted = strtol(at, NULL, 10);
        if (wanted > workers)
            command_misused(&command_script,
                            "--workers goes up to %ld, but the job would have %d. Raise --%s.", wanted,
                            workers, job->gpus ? "gpus" : "ranks");
    }
}

/* Each of these can be right on some site, but is more often found out after hours in the queue. */
static void warn_of_likely_mistakes(const ClusterJob *job, const ScriptWords *words) {
    const char *asked = device_asked(job, words);
    const bool on_cuda = strncmp(asked, "cuda", 4) == 0;
    if (access(job->data, F_OK) != 0)
        message("warning: there is no %s here. The job looks for it from the folder where it is submitted.",
                job->data);
    if (job->shards && access(job->output, F_OK) == 0)
        message("warning: %s exists. The array will refuse to start unless that came from its own shards.",
                job->output);
    if (strcmp(job->command, "scale") == 0 && count_workers(job, words) == 1)
        message("warning: a study of one worker shows no scaling. Raise --%s.", job->gpus ? "gpus" : "ranks");
    if (on_cuda && job->gpus == 0)
        message("warning: the command wants CUDA, but the job asks for no GPU. Add --gpus 1.");
    if (job->gpus && !on_cuda && strcmp(asked, "auto") != 0)
        message("warning: the job asks for GPUs, but the command keeps to the CPU. Leave out --gpus.");
    else if (job->gpus && !gpus_runtime())
        message("warning: this build has no CUDA, so the job's GPUs would idle. Load a CUDA module and build "
                "again.");
    if (job->gpus && job_ranks_per_node(job) > job->gpus + words->dedicated_master)
        message(
            "warning: ranks without a GPU of their own idle. Use --ranks %d, and --threads for more cores.",
            job->gpus * job->nodes);
}

static bool deliver(const ScriptOptions *options, Error *error) {
    Buffer text = {0};
    bool ok = true;
    if (options->submit) {
        ok = submit_job(&options->job, &text, error);
    } else {
        script_write(&options->job, MERGE_BY_FIRST_ELEMENT, &text);
        ok = !text.failed || fail_memory(error);
    }
    if (!text.failed)
        fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return ok;
}

static ExitCode script(int argc, char **argv) {
    require_separator(argc, argv);
    ScriptOptions options = {.job = job_default()};
    const Operands operands = command_parse(&command_script, argc, argv, &options);
    ClusterJob *job = &options.job;
    job->scheduler = (SchedulerKind)text_find(scheduler_names, operands.word[0]);
    Path program;
    job->program = program_for_job(argv[0], &program);

    /* The scheduler's name stands where the job's command would have the program's. */
    ScriptWords words;
    Error error;
    bool ok = script_words_read(job_command(operands.word[1]), operands.count, operands.word, &words) ||
              fail_memory(&error);
    if (ok) {
        refuse_conflicts(job, &words);
        adopt_words(job, &words);
        if (!job_resolve(job, &error))
            command_misused(&command_script, "%s", error.message);
        refuse_too_few_workers(job, &words);
        warn_of_likely_mistakes(job, &words);
        ok = deliver(&options, &error);
    }
    free(words.options);
    return ok ? EXIT_DONE : command_failed(&error);
}

const Command command_script = {
    .name = "script",
    .usage = "slurm|lsf [resources] [--submit] -- run|scale ...",
    .summary = "Write or submit a job script for Slurm or LSF",
    .description = "Prints a job script that you can read, edit and submit. The words after -- are checked "
                   "now, so that a typo does not wait in the queue.\n\n"
                   "Shortly before its time limit the job saves its rows and exits with code 4. Submit it "
                   "again, and it goes on where it stopped.",
    .example = "heatfarm script slurm --nodes 2 --ranks 64 --time 30m -- run plans -o results.h5 > job.sh\n"
               "heatfarm script lsf --gpus 1 --queue gpua100 --submit -- run plans -o results.h5\n"
               "heatfarm script slurm --array 8 --threads 4 --submit -- run plans -o results.h5",
    .groups = {{.options = script_options}},
    .least_operands = 2,
    .most_operands = INT_MAX,
    .first_operand = scheduler_names,
    .main = script,
};
