#include "jobs/resolve.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "jobs/scheduler.h"

enum {
    CORES_PER_GPU = 4, /* to load plans; also the least that DTU's GPU queues accept */
    CORE_LIMIT = 1 << 24,
    THREAD_LIMIT = 4096, /* as for run */
    LABEL_LIMIT = 100,
    DIRECTIVE_LIMIT = 500,
};

static bool resolve_cores(ClusterJob *job, Error *error) {
    if (job->gpus > CORE_LIMIT / job->nodes)
        return fail(error, "a job may have %d GPUs. Ask for fewer.", CORE_LIMIT);
    const int64_t ranks =
        job->ranks ? job->ranks : (int64_t)job->nodes * (job->gpus && job_is_farm(job) ? job->gpus : 1);
    const int64_t per_node = ranks / job->nodes;
    if (ranks % job->nodes != 0)
        return fail(error,
                    "--ranks counts the ranks of all nodes, and %d do not divide among %d. Try --ranks %lld.",
                    job->ranks, job->nodes, (long long)(per_node + 1) * job->nodes);
    const int64_t loaders = ((int64_t)CORES_PER_GPU * job->gpus + per_node - 1) / per_node;
    const int64_t threads = job->threads ? job->threads : job->gpus ? loaders : 1;
    if (threads > THREAD_LIMIT || threads > CORE_LIMIT / ranks)
        return fail(error, "a rank may have %d threads, and a job %d cores. Ask for fewer.", THREAD_LIMIT,
                    CORE_LIMIT);
    job->ranks = (int)ranks;
    job->threads = (int)threads;
    return true;
}

/* Directives are not read by a shell. Each scheduler has its own quoting, and its own patterns in
 * file and job names (%j, [1-9]), so a label keeps to characters that mean nothing to either. */
static bool check_label(const char *flag, const char *label, const char *marks, Error *error) {
    if (!label)
        return true;
    bool plain = strlen(label) <= LABEL_LIMIT && (isalnum((unsigned char)*label) || *label == '_');
    for (const char *c = label; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr(marks, *c);
    return plain || fail(error,
                         "%s takes up to %d letters, digits and marks from '%s', starting with a letter or "
                         "digit, not '%s'.",
                         flag, LABEL_LIMIT, marks, label);
}

/* Quotes would make a line break safe for the shell, but bsub looks for directives on every line. */
static bool check_word(const char *word, Error *error) {
    for (const char *c = word; c && *c; c++)
        if (iscntrl((unsigned char)*c))
            return fail(error,
                        "'%.*s...' holds a line break or another control character, which a job script "
                        "cannot carry safely. Write it without.",
                        (int)(c - word), word);
    return true;
}

/* A constraint is written between double quotes, and must not be able to end them. */
static bool check_constraint(const ClusterJob *job, Error *error) {
    const Scheduler *scheduler = scheduler_of(job);
    if (!job->constraint)
        return true;
    bool plain = strlen(job->constraint) <= DIRECTIVE_LIMIT;
    for (const char *c = job->constraint; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr(scheduler->constraint.marks, *c);
    return plain ||
           fail(error,
                "under %s, --constraint takes %s, of up to %d letters, digits and marks from \"%s\", "
                "not '%s'.",
                scheduler_names[job->scheduler], scheduler->constraint.form, DIRECTIVE_LIMIT,
                scheduler->constraint.marks, job->constraint);
}

/* A line may be pasted from a script, with the scheduler's "#SBATCH " or "#BSUB " still before it. */
static bool resolve_directive(const ClusterJob *job, const char **directive, Error *error) {
    const Scheduler *scheduler = scheduler_of(job);
    const char *text = *directive;
    if (!check_word(text, error))
        return false;
    if (strncmp(text, scheduler->directive, strlen(scheduler->directive)) == 0)
        text += strlen(scheduler->directive);
    text += strspn(text, " ");
    if (*text != '-' || !isalpha((unsigned char)text[strspn(text, "-")]) || strlen(text) > DIRECTIVE_LIMIT)
        return fail(error, "--directive takes an option of %s of up to %d bytes, such as '%s', not '%s'.",
                    scheduler->submitter, DIRECTIVE_LIMIT, scheduler->sample_directive, *directive);
    if (directive_is_of_arrays(job, text) &&
        (strstr(text, scheduler->array.mark) != NULL) != (job->shards > 0))
        return fail(error, "--directive '%s' would make the job %s. Use --array and --name.", text,
                    job->shards ? "no array" : "an array whose elements all write one file");
    *directive = text;
    return true;
}

static bool check_setup(const JobSetup *setup, Error *error) {
    for (int k = 0; k < setup->lines.count; k++) {
        const char *text = setup->lines.text[k];
        if (!setup->is_module[k] && strpbrk(text, "\r\n"))
            return fail(error, "--setup takes one line, without a line break. Give it once for each line.");
        if (setup->is_module[k] && !check_word(text, error))
            return false;
        if (setup->is_module[k] && *text == '-')
            return fail(error, "--module takes the name of a module, not '%s'.", text);
    }
    return true;
}

static bool check_words(const ClusterJob *job, Error *error) {
    for (const char *const *word = job->options; *word; word++)
        if (!check_word(*word, error))
            return false;
    return check_setup(&job->setup, error) && check_word(job->program, error) &&
           check_word(job->data, error) && check_word(job->output, error) &&
           check_label("--name", job->name, "._-", error) &&
           check_label("--queue", job->queue, "._-+,", error) &&
           check_label("--account", job->account, "._-+:@/", error) &&
           check_label("--gpu-type", job->gpu_type, "._-+", error) &&
           check_label("--mail", job->mail, "._-+@", error) && check_constraint(job, error);
}

static bool check_work(const ClusterJob *job, Error *error) {
    if (job->shards && job->work != WORK_TABLE)
        return fail(error, "--array splits run or whatif; %s does all its work in one job.", job->command);
    if (job->requeues && !job_is_farm(job))
        return fail(error,
                    "%s cannot go on where it stopped. Leave out --requeue, and give it enough --time.",
                    job->command);
    if (job->tolerates_failures && job->work != WORK_TABLE)
        return fail(error, "--tolerate-failures is for run and whatif. Leave it out for %s.", job->command);
    if (job->work == WORK_PACK && (job->nodes > 1 || job->ranks > 1 || job->gpus))
        return fail(error, "pack is one process, on CPUs. Leave out --nodes, --ranks and --gpus, and give it "
                           "--threads.");
    return !job->gpu_type || job->gpus || fail(error, "--gpu-type needs --gpus, to say how many per node.");
}

static bool resolve_launcher(ClusterJob *job, Error *error) {
    if (job->launcher == LAUNCHER_SRUN && job->scheduler != SCHEDULER_SLURM)
        return fail(error, "srun is part of Slurm. Under %s, leave --launcher out.",
                    scheduler_names[job->scheduler]);
    if (job->launcher == LAUNCHER_SRUN && job->tolerates_failures)
        return fail(error,
                    "only Open MPI's mpirun lets a job outlive a rank. With --tolerate-failures, leave "
                    "--launcher out.");
    if (job->launcher == LAUNCHER_UNSET)
        job->launcher =
            job->scheduler == SCHEDULER_SLURM && !job->tolerates_failures ? LAUNCHER_SRUN : LAUNCHER_MPIRUN;
    return true;
}

bool job_resolve(ClusterJob *job, Error *error) {
    for (int k = 0; k < job->directives.count; k++)
        if (!resolve_directive(job, &job->directives.text[k], error))
            return false;
    return check_work(job, error) && resolve_launcher(job, error) && resolve_cores(job, error) &&
           check_words(job, error);
}
