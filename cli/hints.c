#include "cli/hints.h"

#include <stdio.h>
#include <string.h>

#include "analysis/bottleneck.h"
#include "cli/place.h"
#include "h5/h5.h"

static bool is_pack(const char *data) {
    char start[sizeof HDF5_MAGIC] = "";
    FILE *file = place_of(data).is_folder ? NULL : fopen(data, "re");
    if (!file)
        return false;
    const bool read = fread(start, sizeof start - 1, 1, file) == 1;
    fclose(file);
    return read && strcmp(start, HDF5_MAGIC) == 0;
}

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
    if (bottleneck_is_loading(&trial) && !is_pack(options->data))
        suggest_pack(options->data);
    else if (options->cpu_by_default && bottleneck_is_cpu(&trial))
        suggest_gpu(options->job.settings.method);
    trial_free(&trial);
}
