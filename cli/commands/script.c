#include "jobs/script.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command_table.h"
#include "cli/help.h"
#include "cli/script_job.h"
#include "common/files.h"
#include "common/text.h"
#include "jobs/submit.h"
#include "jobs/units.h"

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

static bool option_line(const Option *option, const char *text, void *target, Error *expected) {
    JobLines *lines = target;
    if (lines->count == JOB_LINE_LIMIT)
        return fail(expected, "at most %d values in all", JOB_LINE_LIMIT);
    return option_text(option, text, &lines->text[lines->count++], expected);
}

static bool option_module(const Option *option, const char *text, void *target, Error *expected) {
    JobSetup *setup = target;
    if (!option_line(option, text, &setup->lines, expected))
        return false;
    setup->is_module[setup->lines.count - 1] = true;
    return true;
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
    {.name = "gpu-type",
     .value = "NAME",
     .help = "The kind of GPU, as the site names it: Slurm's type in gres, or LSF's gmodel",
     .parse = option_text,
     .offset = IN_JOB(gpu_type)},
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
    {.name = "constraint",
     .value = "TEXT",
     .help = "Only such nodes: Slurm's features, as in skylake, or what goes inside LSF's select[], as in "
             "model==XeonGold6226R",
     .parse = option_text,
     .offset = IN_JOB(constraint)},
    {.name = "exclusive",
     .help = "Share the nodes with no other job, as for timing",
     .parse = option_switch,
     .offset = IN_JOB(exclusive)},
    {.name = "mail",
     .value = "ADDRESS",
     .help = "Send a mail there when the job ends",
     .parse = option_text,
     .offset = IN_JOB(mail)},
    {.name = "directive",
     .value = "TEXT",
     .help = "One more option for sbatch or bsub, as in --qos=high; give it once for each",
     .parse = option_line,
     .offset = IN_JOB(directives),
     .dashed = true},
    {.name = "name",
     .value = "NAME",
     .help = "The name of the job and of its log (default heatfarm)",
     .parse = option_text,
     .offset = IN_JOB(name)},
    {.name = "module",
     .value = "NAME",
     .help = "Load this module first; give it once for each",
     .parse = option_module,
     .offset = IN_JOB(setup)},
    {.name = "setup",
     .value = "LINE",
     .help =
         "Run this shell line first, as in 'source env/bin/activate'; give it once for each. It keeps its "
         "place among the modules",
     .parse = option_line,
     .offset = IN_JOB(setup.lines)},
    {.name = "array",
     .value = "N",
     .help = "Split run or whatif into N jobs, each with these resources, and merge their files afterwards",
     .parse = option_count,
     .offset = IN_JOB(shards)},
    {.name = "requeue",
     .value = "N",
     .help = "At the time limit, have the job queue itself again, up to N times and only if it made progress",
     .parse = option_whole,
     .offset = IN_JOB(requeues)},
    {.name = "tolerate-failures",
     .help = "Go on without a broken GPU and, under Open MPI 5, without a dead rank. It starts the ranks "
             "with mpirun",
     .parse = option_switch,
     .offset = IN_JOB(tolerates_failures)},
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

typedef struct {
    const Command *command;
    JobWork work;
} JobCommand;

static JobCommand find_job_command(const char *name) {
    static const JobCommand commands[] = {{&command_run, WORK_TABLE},
                                          {&command_whatif, WORK_TABLE},
                                          {&command_scale, WORK_STUDY},
                                          {&command_pack, WORK_PACK},
                                          {&command_verify, WORK_VERIFY}};
    for (size_t k = 0; k < COUNT_OF(commands); k++)
        if (strcmp(name, commands[k].command->name) == 0)
            return commands[k];
    command_misused(
        &command_script,
        "the job's command, after '--', starts with run, whatif, scale, pack or verify, not '%s'.", name);
}

/* As it was typed if the shell found it on the path, which the job inherits; otherwise in full. */
static const char *program_for_job(const char *typed, Path *full) {
    return strchr(typed, '/') && realpath(typed, full->text) ? full->text : typed;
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
    const JobCommand wanted = find_job_command(operands.word[1]);
    job->work = wanted.work;
    ScriptWords words;
    Error error;
    bool ok = script_words_read(wanted.command, operands.count, operands.word, &words) || fail_memory(&error);
    if (ok) {
        script_job_complete(job, &words);
        ok = deliver(&options, &error);
    }
    free(words.options);
    return ok ? EXIT_DONE : command_failed(&error);
}

const Command command_script = {
    .name = "script",
    .usage = "slurm|lsf [resources] [--submit] -- run|whatif|scale|pack|verify ...",
    .summary = "Write or submit a job script for Slurm or LSF",
    .description = "Prints a job script that you can read, edit and submit. The words after -- are checked "
                   "now, so that a typo does not wait in the queue.\n\n"
                   "Shortly before its time limit the job saves its rows and exits with code 4. Submit it "
                   "again, or give --requeue, and it goes on where it stopped.\n\n"
                   "Only --setup is shell code. All other words reach the scheduler or the program as text.",
    .example = "heatfarm script slurm --nodes 2 --ranks 64 --time 30m -- run plans -o results.h5 > job.sh\n"
               "heatfarm script lsf --gpus 1 --queue gpua100 --submit -- run plans -o results.h5\n"
               "heatfarm script slurm --array 8 --threads 4 --submit -- run plans -o results.h5\n"
               "heatfarm script slurm --constraint skylake --setup 'source env.sh' --requeue 3 -- "
               "whatif plans -o whatif.h5",
    .groups = {{.options = script_options}},
    .least_operands = 2,
    .most_operands = INT_MAX,
    .first_operand = scheduler_names,
    .main = script,
};
