/* Slurm, after sbatch(1). */
#include "jobs/scheduler.h"

static void resources(const ClusterJob *job, const Requests *requests) {
    requests_add(requests, "--job-name=%s", job->name);
    if (job->shards)
        requests_add(requests, "--array=1-%d", job->shards);
    if (job->queue)
        requests_add(requests, "--partition=%s", job->queue);
    if (job->account)
        requests_add(requests, "--account=%s", job->account);
    requests_add(requests, "--nodes=%d", job->nodes);
    requests_add(requests, "--ntasks=%d", job->ranks);
    if (job->nodes > 1)
        requests_add(requests, "--ntasks-per-node=%d", job_ranks_per_node(job));
    requests_add(requests, "--cpus-per-task=%d", job->threads);
    if (job->gpus)
        requests_add(requests, "--gres=gpu:%d", job->gpus);
    if (job->mebibytes % 1024)
        requests_add(requests, "--mem-per-cpu=%dM", job->mebibytes);
    else
        requests_add(requests, "--mem-per-cpu=%dG", job->mebibytes / 1024);
    requests_add(requests, "--time=%02d:%02d:00", job->minutes / 60, job->minutes % 60);
    requests_add(requests, "--output=%s-%s.log", job->name, job->shards ? "%A-%a" : "%j");
}

static void warning(const ClusterJob *job, const Requests *requests) {
    /* The signal may come up to a minute early, so a short job asks for less notice. "B:" sends it to
     * the script, which would otherwise be passed over for the steps that srun started. */
    requests_add(requests, "--signal=B:USR1@%d", job->minutes < 6 ? 10 * job->minutes : 60);
}

static void counts(const ClusterJob *job, Buffer *text) {
    if (job->ranks > 1 && job->launcher == LAUNCHER_MPIRUN) {
        buffer_printf(text, "ranks=${SLURM_NTASKS:-%d}\n", job->ranks);
        buffer_printf(text, "per_node=$((ranks / ${SLURM_JOB_NUM_NODES:-%d}))\n", job->nodes);
    }
    buffer_printf(text, "threads=${SLURM_CPUS_PER_TASK:-%d}\n", job->threads);
}

const Scheduler scheduler_slurm = {
    .directive = "#SBATCH ",
    .submitter = "sbatch",
    .submit = "sbatch",
    .reply = "Submitted batch job ",
    .dependency = {.flag = "--dependency", .open = "afterany:", .close = ""},
    .array_id = "$SLURM_ARRAY_JOB_ID",
    .array_index = "${SLURM_ARRAY_TASK_ID:?submit this script with sbatch}",
    .array_first = "${SLURM_ARRAY_TASK_MIN:-1}",
    .resources = resources,
    .warning = warning,
    .counts = counts,
};
