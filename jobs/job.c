#include "jobs/job.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

const char *const scheduler_names[] = {"slurm", "lsf", NULL};
const char *const job_launcher_names[] = {"srun", "mpirun", NULL};

enum {
    CORES_PER_GPU = 4, /* to load plans; also the least that DTU's GPU queues accept */
    CORE_LIMIT = 1 << 24,
    THREAD_LIMIT = 4096, /* as for run */
    LABEL_LIMIT = 100,
};

ClusterJob job_default(void) {
    return (ClusterJob){
        .launcher = LAUNCHER_UNSET, .nodes = 1, .mebibytes = 1024, .minutes = 60, .name = "heatfarm"};
}

int job_ranks_per_node(const ClusterJob *job) {
    return job->ranks / job->nodes;
}

static bool resolve_cores(ClusterJob *job, Error *error) {
    if (job->gpus > CORE_LIMIT / job->nodes)
        return fail(error, "a job may have %d GPUs. Ask for fewer.", CORE_LIMIT);
    const int64_t ranks = job->ranks ? job->ranks : (int64_t)job->nodes * (job->gpus ? job->gpus : 1);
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
    for (const char *c = word; *c; c++)
        if (iscntrl((unsigned char)*c))
            return fail(error,
                        "'%.*s...' holds a line break or another control character, which a job script "
                        "cannot carry safely. Use another name.",
                        (int)(c - word), word);
    return true;
}

static bool check_words(const ClusterJob *job, Error *error) {
    for (int k = 0; k < job->modules.count; k++) {
        if (!check_word(job->modules.name[k], error))
            return false;
        if (job->modules.name[k][0] == '-')
            return fail(error, "--module takes the name of a module, not '%s'.", job->modules.name[k]);
    }
    for (const char *const *word = job->options; *word; word++)
        if (!check_word(*word, error))
            return false;
    return check_word(job->program, error) && check_word(job->data, error) &&
           check_word(job->output, error) && check_label("--name", job->name, "._-", error) &&
           check_label("--queue", job->queue, "._-+,", error) &&
           check_label("--account", job->account, "._-+:@/", error);
}

bool job_resolve(ClusterJob *job, Error *error) {
    if (job->launcher == LAUNCHER_SRUN && job->scheduler != SCHEDULER_SLURM)
        return fail(error, "srun is part of Slurm. Under %s, leave --launcher out.",
                    scheduler_names[job->scheduler]);
    if (job->launcher == LAUNCHER_UNSET)
        job->launcher = job->scheduler == SCHEDULER_SLURM ? LAUNCHER_SRUN : LAUNCHER_MPIRUN;
    return resolve_cores(job, error) && check_words(job, error);
}
