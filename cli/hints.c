#include "cli/hints.h"

#include "analysis/bottleneck.h"

static void suggest_pack(const char *data) {
    Buffer word = {0};
    buffer_shell_word(&word, data);
    message("loading the plans held this run back. 'heatfarm pack %s -o PLANS.h5' makes one file, from which "
            "ordinary floorplans load much faster; give that as DATA.",
            buffer_text(&word));
    buffer_free(&word);
}

static void suggest_gpu(Method method) {
    const Kernel *kernel = kernel_fastest(DEVICE_CUDA);
    Error unusable;
    if (kernel_offers(kernel, method) && kernel->usable(&unusable))
        message("this node's GPU would be faster: add --device cuda. For --method %s, auto means the CPU.",
                method_names[method]);
}

void hints_print(const FarmOptions *options, const Results *results) {
    const int32_t run = (int32_t)results->run_count - 1;
    Trial trial;
    Error only_hints;
    if (results->runs[run].seconds < BOTTLENECK_LEAST_SECONDS ||
        !trial_measure(&trial, options->output, results, run, &only_hints))
        return;
    if (bottleneck_is_loading(&trial) && !options->job.source->is_pack)
        suggest_pack(options->data);
    else if (options->cpu_by_default && bottleneck_is_cpu(&trial))
        suggest_gpu(options->job.settings.method);
    trial_free(&trial);
}
