#include "jobs/script.h"

#include <stdio.h>
#include <string.h>

#include "jobs/scheduler.h"

enum { MERGE_MINUTES = 15, NAME_BYTES = 128 };

#define SHEBANG "#!/bin/bash\n"

static Requests as_directives(const ClusterJob *job, Buffer *text) {
    return (Requests){.text = text, .before = scheduler_of(job)->directive, .after = "\n"};
}

static void write_word(const char *word, Buffer *text) {
    buffer_printf(text, " ");
    buffer_shell_word(text, word);
}

/* Writes the first `length` bytes of `path`, so that no program takes them for an option. */
static void write_path(const char *path, size_t length, Buffer *text) {
    Buffer part = {0};
    buffer_printf(&part, "%s%.*s", *path == '-' ? "./" : "", (int)length, path);
    write_word(buffer_text(&part), text);
    text->failed |= part.failed;
    buffer_free(&part);
}

/* "results.h5" becomes "results.shard-3-of-8.h5". The count keeps arrays of other sizes apart. */
static void write_shard_path(const ClusterJob *job, const char *index, Buffer *text) {
    const size_t length = strlen(job->output);
    const bool suffixed = length > 3 && strcmp(job->output + length - 3, ".h5") == 0;
    write_path(job->output, suffixed ? length - 3 : length, text);
    buffer_printf(text, ".shard-%s-of-%d.h5", index, job->shards);
}

static void write_modules(const ClusterJob *job, Buffer *text) {
    for (int k = 0; k < job->modules.count; k++) {
        buffer_printf(text, "module load");
        write_word(job->modules.name[k], text);
        buffer_printf(text, " || exit 1\n");
    }
}

static void write_merge_requests(const ClusterJob *array, const Requests *requests) {
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s-merge", array->name);
    const ClusterJob merge = {
        .nodes = 1,
        .ranks = 1,
        .threads = 1,
        .mebibytes = array->mebibytes,
        .minutes = array->minutes < MERGE_MINUTES ? array->minutes : MERGE_MINUTES,
        .name = name,
        .queue = array->gpus ? NULL : array->queue, /* a queue for GPUs may refuse a job that wants none */
        .account = array->account,
    };
    scheduler_of(array)->resources(&merge, requests);
}

static void write_merge_body(const ClusterJob *array, Buffer *text) {
    write_modules(array, text);
    buffer_shell_word(text, array->program);
    buffer_printf(text, " merge --overwrite -o");
    write_path(array->output, strlen(array->output), text);
    /* Named rather than matched by a pattern, which would miss a killed element's journal. */
    char all[32];
    snprintf(all, sizeof all, array->shards > 1 ? "{1..%d}" : "%d", array->shards);
    write_shard_path(array, all, text);
    buffer_printf(text, "\n");
}

void script_write_merge(const ClusterJob *array, Buffer *text) {
    buffer_printf(text, SHEBANG);
    const Requests directives = as_directives(array, text);
    write_merge_requests(array, &directives);
    buffer_printf(text, "\n");
    write_merge_body(array, text);
}

/* An element that fails this test makes no shard, so all elements come to the same verdict. */
static void write_output_guard(const ClusterJob *array, Buffer *text) {
    buffer_printf(
        text, "\n# The merge replaces its output, which therefore must not be some other run's.\nif [ -e");
    write_path(array->output, strlen(array->output), text);
    buffer_printf(text, " ] && ! ls");
    write_shard_path(array, "*", text);
    buffer_printf(text, "* >/dev/null 2>&1; then\n    echo");
    write_path(array->output, strlen(array->output), text);
    buffer_printf(text,
                  " \"exists, but not from this array's shards. Move it, or choose another name.\" >&2\n"
                  "    exit 1\n"
                  "fi\n");
}

/* The requests are options here, since bsub would take directives in the inner script for the array's. */
static void write_merge_submission(const ClusterJob *array, Buffer *text) {
    const Scheduler *scheduler = scheduler_of(array);
    buffer_printf(text,
                  "\n# The first element queues the merge, which starts once every element has ended.\n"
                  "if [ \"$shard\" -eq \"%s\" ]; then\n"
                  "    %s %s \"%s%s%s\"",
                  scheduler->array_first, scheduler->submitter, scheduler->dependency.flag,
                  scheduler->dependency.open, scheduler->array_id, scheduler->dependency.close);
    write_merge_requests(array, &(Requests){.text = text, .before = " \\\n        ", .after = ""});
    buffer_printf(
        text, " <<'MERGE' || echo 'The merge was not queued: run heatfarm merge yourself.' >&2\n" SHEBANG);
    write_merge_body(array, text);
    buffer_printf(text, "MERGE\nfi\n");
}

static void write_launcher(const ClusterJob *job, Buffer *text) {
    static const char srun[] =
        "\n# Not every srun inherits --cpus-per-task. If a rank dies, the others must not wait for it.\n"
        "launch=(srun --cpus-per-task=\"$threads\" --cpu-bind=cores --kill-on-bad-exit=1)\n";
    static const char mpirun[] =
        "\n# Open MPI pins ranks to the first CPUs that the cgroup allows, whatever mask it inherits.\n"
        "# So they are pinned only if those CPUs, counted here, all belong to this job.\n"
        "cpus=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT taskset -c 0-4095 nproc)\n"
        "mpich=$(mpirun --version 2>&1 | grep -E 'HYDRA|Intel')\n"
        "if [ -n \"$mpich\" ]; then\n"
        "    launch=(mpirun -np \"$ranks\" -ppn \"$per_node\")\n"
        "elif [ \"$cpus\" = $((per_node * threads)) ]; then\n"
        "    launch=(mpirun -np \"$ranks\" --map-by \"ppr:$per_node:node:PE=$threads\" --use-hwthread-cpus)\n"
        "else\n"
        "    launch=(mpirun -np \"$ranks\" --map-by \"ppr:$per_node:node\" --bind-to none)\n"
        "fi\n";
    buffer_printf(text, "%s", job->launcher == LAUNCHER_SRUN ? srun : mpirun);
}

static void write_command(const ClusterJob *job, Buffer *text) {
    if (job->ranks > 1)
        buffer_printf(text, "\"${launch[@]}\" ");
    buffer_shell_word(text, job->program);
    write_word(job->command, text);
    write_path(job->data, strlen(job->data), text);
    buffer_printf(text, " -o");
    if (job->shards)
        write_shard_path(job, "\"$shard\"", text);
    else
        write_path(job->output, strlen(job->output), text);
    for (const char *const *word = job->options; *word; word++)
        write_word(*word, text);
    buffer_printf(text, " \\\n   ");
    if (job->shards)
        buffer_printf(text, " --shard \"$shard/%d\"", job->shards);
    if (job->device)
        buffer_printf(text, " --device %s", job->device);
    buffer_printf(text, " --threads \"$threads\" --resume &\n");
}

/* USR1 is the one signal that srun and both families of mpirun all pass on to every rank. */
static void write_run(const ClusterJob *job, Buffer *text) {
    const bool by_mpirun = job->ranks > 1 && job->launcher == LAUNCHER_MPIRUN;
    buffer_printf(
        text,
        "\n# On a warning or a cancellation, have the run save its rows and stop. bash acts on a trap only\n"
        "# between commands or in a wait, so the run goes in the background.\n"
        "%skill -USR1 $! 2>/dev/null' USR1 USR2 URG INT TERM\n",
        by_mpirun ? "warned=\ntrap 'warned=yes; " : "trap '");
    write_command(job, text);
    buffer_printf(text,
                  "\n# A signal ends a wait early. The last wait gives the script the run's exit code.\n"
                  "while kill -0 $! 2>/dev/null; do wait $!; done\n"
                  "wait $!%s\n",
                  by_mpirun ? " || exit" : "");
    if (by_mpirun)
        buffer_printf(
            text,
            "\n# Once it has passed on a signal, MPICH's mpirun may report 0 although rows are pending.\n"
            "if [ -n \"$mpich\" ] && [ -n \"$warned\" ]; then exit 4; fi\n");
}

void script_write(const ClusterJob *job, MergeBy merge_by, Buffer *text) {
    const Scheduler *scheduler = scheduler_of(job);
    buffer_printf(text, SHEBANG);
    const Requests directives = as_directives(job, text);
    scheduler->resources(job, &directives);
    scheduler->warning(job, &directives);
    buffer_printf(
        text,
        "\n# Submit with '%s FILE', from the folder where the paths below start.\n"
        "# Exit code 4 means that rows are pending: submit it again, and it goes on where it stopped.\n\n",
        scheduler->submit);
    write_modules(job, text);
    scheduler->counts(job, text);
    if (job->shards) {
        buffer_printf(text, "shard=%s\n", scheduler->array_index);
        write_output_guard(job, text);
        if (merge_by == MERGE_BY_FIRST_ELEMENT)
            write_merge_submission(job, text);
    }
    /* A lone process needs no MPI, and so runs however the site's launcher and MPI are matched. */
    if (job->ranks > 1)
        write_launcher(job, text);
    else
        buffer_printf(
            text, "\n# One rank needs no launcher. For more ranks, write the script again with --ranks.\n");
    write_run(job, text);
}
