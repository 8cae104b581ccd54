#include "cli/options/farm_options.h"

static const DeviceWish WISH_UNSET = WISH_CUDA + 1;
enum { THREAD_LIMIT = 4096 };

static bool option_kernel(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    if ((*(const Kernel **)target = kernel_named(text)))
        return true;
    error_set(expected, "%s", kernel_at(0)->name);
    for (int k = 1; kernel_at(k); k++)
        error_set(expected, "%s%s%s", expected->message, kernel_at(k + 1) ? ", " : " or ",
                  kernel_at(k)->name);
    return false;
}

static bool option_threads(const Option *option, const char *text, void *target, Error *expected) {
    return (option_count(option, text, target, expected) && *(int *)target <= THREAD_LIMIT) ||
           fail(expected, "a whole number from 1 to %d", THREAD_LIMIT);
}

#define AT(member) offsetof(FarmOptions, member)

const Option farm_options[] = {
    {"device", NULL,
     "With auto, a node with GPUs solves on them alone and others on their CPUs; cuda never falls back",
     option_choice, AT(wish.device), device_wish_names},
    {"kernel", "NAME", "Force one of the kernels that 'heatfarm info' lists", option_kernel, AT(wish.kernel)},
    {"threads", "N",
     "Threads a rank: solvers, or a GPU's loaders. A lone process or a GPU rank takes every CPU that it may "
     "use; "
     "several CPU ranks take one each, or Slurm's CPUs a task",
     option_threads, AT(wish.threads)},
    {"batch", "N", "Buildings a GPU launch (1 is task-serial); default adaptive", option_count,
     AT(job.batch)},
    {"streams", "N", "GPU launches in flight; default adaptive", option_count, AT(job.streams)},
    {"dedicated-master", NULL, "Rank 0 solves nothing", option_switch, AT(wish.dedicated_master)},
    {"resume", NULL, "Keep what an earlier run finished, and do the rest", option_switch, AT(resume)},
    {"overwrite", NULL, "Start again, in place of an earlier result", option_switch, AT(overwrite)},
    {"save-fields", "DIR", "Write each solved field to DIR/{id}_field.npy", option_text, AT(job.fields)},
    {"task-timeout", "SECONDS", "Work not back by then goes to another worker", option_positive,
     AT(policy.task_timeout)},
    {"progress", NULL, "With auto, a bar on a terminal, and a line now and then in a log", option_choice,
     AT(policy.progress), progress_names},
    {"measure-ceilings", NULL,
     "First measure each worker's float64 and memory limits, for the report's roofline; scale always does",
     option_switch, AT(job.measure_ceilings)},
    {0},
};

FarmOptions farm_options_default(void) {
    return (FarmOptions){
        .list = LIST_OPTIONS_DEFAULT, .job.settings = settings_options_unset(), .wish.device = WISH_UNSET};
}

static void settle_device(const Command *command, Wish *wish, Method method, DeviceWish usual) {
    if (wish->kernel) {
        const DeviceWish implied = wish->kernel->device == DEVICE_CUDA ? WISH_CUDA : WISH_CPU;
        if (wish->device != WISH_UNSET && wish->device != WISH_AUTO && wish->device != implied)
            command_misused(command, "--kernel %s does not run on --device %s. Leave out one of the two.",
                            wish->kernel->name, device_wish_names[wish->device]);
        wish->device = implied;
    }
    if (wish->device == WISH_UNSET)
        wish->device = usual;
    if (wish->device == WISH_AUTO && method != METHOD_JACOBI)
        wish->device = WISH_CPU;
    const Kernel *kernel =
        wish->kernel || wish->device != WISH_CUDA ? wish->kernel : kernel_named("cuda-tiles");
    Error error;
    if (kernel && !kernel_offers(kernel, method, &error))
        command_misused(command, "%s", error.message);
}

void farm_options_finish(const Command *command, FarmOptions *options, const char *data, DeviceWish usual) {
    if (!options->output)
        command_misused(command, "%s needs -o, to say where the result goes. Usage: heatfarm %s %s",
                        command->name, command->name, command->usage);
    if (options->resume && options->overwrite)
        command_misused(command, "--resume keeps the earlier result and --overwrite drops it. Choose one.");
    options->data = data;
    options->policy.fields = options->job.fields;
    settings_options_finish(command, &options->job.settings);
    settle_device(command, &options->wish, options->job.settings.method, usual);
}
