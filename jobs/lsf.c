/* IBM Spectrum LSF, after the reference of bsub in version 10.1. */
#include "jobs/scheduler.h"

static void resources(const ClusterJob *job, Buffer *text) {
    if (job->shards)
        directive_add(job, text, "-J \"%s[1-%d]\"", job->name, job->shards);
    else
        directive_add(job, text, "-J %s", job->name);
    if (job->queue)
        directive_add(job, text, "-q %s", job->queue);
    if (job->account)
        directive_add(job, text, "-P %s", job->account);
    /* LSF counts slots, so every thread needs one; without a span it would scatter them over hosts. */
    directive_add(job, text, "-n %d", job->ranks * job->threads);
    if (job->nodes > 1)
        directive_add(job, text, "-R \"span[ptile=%d]\"", job_ranks_per_node(job) * job->threads);
    else
        directive_add(job, text, "-R \"span[hosts=1]\"");
    if (job->gpus)
        directive_add(job, text, "-gpu \"num=%d:mode=exclusive_process%s%s\"", job->gpus,
                      job->gpu_type ? ":gmodel=" : "", job->gpu_type ? job->gpu_type : "");
    if (job->constraint)
        directive_add(job, text, "-R \"select[%s]\"", job->constraint);
    if (job->exclusive)
        directive_add(job, text, "-x");
    /* Without a unit, the number would be in whatever unit the site has chosen. */
    if (job->mebibytes % 1024)
        directive_add(job, text, "-R \"rusage[mem=%dMB]\"", job->mebibytes);
    else
        directive_add(job, text, "-R \"rusage[mem=%dGB]\"", job->mebibytes / 1024);
    directive_add(job, text, "-W %d:%02d", job->minutes / 60, job->minutes % 60);
    directive_add(job, text, "-o %s-%s.log", job->name, job->shards ? "%J-%I" : "%J");
    /* An array would send a mail for each element, so its merge alone sends one. */
    if (job->mail && !job->shards) {
        directive_add(job, text, "-u %s", job->mail);
        directive_add(job, text, "-N");
    }
}

static void warning(const ClusterJob *job, Buffer *text) {
    /* The least notice is a minute. A job of one minute makes do with the USR2 that comes at the limit. */
    if (job->minutes == 1)
        return;
    /* URG, because processes that do not catch it ignore it, and so mpirun's helpers live on. */
    directive_add(job, text, "-wa URG");
    directive_add(job, text, "-wt 1");
}

static void counts(const ClusterJob *job, Buffer *text) {
    if (job->ranks == 1)
        buffer_printf(text, "threads=%d # as -n above\n", job->threads);
    else
        buffer_printf(text,
                      "# Above, -n is ranks * threads%s.\n"
                      "ranks=%d\n"
                      "per_node=%d\n"
                      "threads=%d\n",
                      job->nodes > 1 ? ", and ptile is per_node * threads" : "", job->ranks,
                      job_ranks_per_node(job), job->threads);
}

static void count_requeues(const ClusterJob *job, Buffer *text) {
    buffer_printf(text,
                  "\n# LSF does not tell a job how often it was requeued, so the job leaves itself a note.\n"
                  "note=%s-$LSB_JOBID%s.requeues\n"
                  "requeues=$(cat \"$note\" 2>/dev/null || echo 0)\n"
                  "rm -f \"$note\"\n",
                  job->name, job->shards ? "-$shard" : "");
}

static void requeue(const ClusterJob *job, Buffer *text) {
    buffer_printf(text, "echo $((requeues + 1)) >\"$note\" && brequeue \"%s\"",
                  job->shards ? "${LSB_JOBID}[$shard]" : "$LSB_JOBID");
}

const Scheduler scheduler_lsf = {
    .directive = "#BSUB ",
    .sample_directive = "-M 4GB",
    .repeatable = "-R",
    .submitter = "bsub",
    .submit = "bsub <",
    .reply = "Job <",
    .constraint = {.form = "what goes inside select[], such as 'model==XeonGold6226R'",
                   .marks = " ._-+*/=<>!&|()',"},
    .dependency = {.flag = "-w", .open = "ended(", .close = ")"},
    .array = {.option = "-J", .mark = "["},
    .array_id = "$LSB_JOBID",
    .array_index = "${LSB_JOBINDEX:?submit this script with bsub}",
    .array_first = "1",
    .submit_folder = "$LS_SUBCWD",
    .limit_signals = "URG USR2",
    .other_signals = "USR1 INT TERM",
    .resources = resources,
    .warning = warning,
    .counts = counts,
    .count_requeues = count_requeues,
    .requeue = requeue,
};
