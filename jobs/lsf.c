/* IBM Spectrum LSF, after the reference of bsub in version 10.1. */
#include "jobs/scheduler.h"

static void resources(const ClusterJob *job, const Requests *requests) {
    if (job->shards)
        requests_add(requests, "-J \"%s[1-%d]\"", job->name, job->shards);
    else
        requests_add(requests, "-J %s", job->name);
    if (job->queue)
        requests_add(requests, "-q %s", job->queue);
    if (job->account)
        requests_add(requests, "-P %s", job->account);
    /* LSF counts slots, so every thread needs one; without a span it would scatter them over hosts. */
    requests_add(requests, "-n %d", job->ranks * job->threads);
    if (job->nodes > 1)
        requests_add(requests, "-R \"span[ptile=%d]\"", job_ranks_per_node(job) * job->threads);
    else
        requests_add(requests, "-R \"span[hosts=1]\"");
    if (job->gpus)
        requests_add(requests, "-gpu \"num=%d:mode=exclusive_process\"", job->gpus);
    /* Without a unit, the number would be in whatever unit the site has chosen. */
    if (job->mebibytes % 1024)
        requests_add(requests, "-R \"rusage[mem=%dMB]\"", job->mebibytes);
    else
        requests_add(requests, "-R \"rusage[mem=%dGB]\"", job->mebibytes / 1024);
    requests_add(requests, "-W %d:%02d", job->minutes / 60, job->minutes % 60);
    requests_add(requests, "-o %s-%s.log", job->name, job->shards ? "%J-%I" : "%J");
}

static void warning(const ClusterJob *job, const Requests *requests) {
    /* The least notice is a minute. A job of one minute makes do with the USR2 that comes at the limit. */
    if (job->minutes == 1)
        return;
    /* URG, because processes that do not catch it ignore it, and so mpirun's helpers live on. */
    requests_add(requests, "-wa URG");
    requests_add(requests, "-wt 1");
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

const Scheduler scheduler_lsf = {
    .directive = "#BSUB ",
    .submitter = "bsub",
    .submit = "bsub <",
    .reply = "Job <",
    .dependency = {.flag = "-w", .open = "ended(", .close = ")"},
    .array_id = "$LSB_JOBID",
    .array_index = "${LSB_JOBINDEX:?submit this script with bsub}",
    .array_first = "1",
    .resources = resources,
    .warning = warning,
    .counts = counts,
};
