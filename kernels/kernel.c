#include "kernels/kernel.h"

#include <string.h>

#include "kernels/cards.h"
#include "kernels/cpu/reference.h"
#include "kernels/tally.h"

static bool always(Error *error) {
    (void)error;
    return true;
}

static bool has_card(Error *error) {
    Card cards[CARD_LIMIT];
    bool present;
    return cards_find(cards, &present, error) > 0;
}

static const Kernel kernels[] = {
    {"reference", DEVICE_CPU, always},
    {"cuda-simple", DEVICE_CUDA, has_card},
    {"cuda-tiles", DEVICE_CUDA, has_card},
};

const Kernel *kernel_at(int place) {
    return place >= 0 && place < (int)COUNT_OF(kernels) ? &kernels[place] : NULL;
}

const Kernel *kernel_named(const char *name) {
    for (size_t k = 0; k < COUNT_OF(kernels); k++)
        if (strcmp(kernels[k].name, name) == 0)
            return &kernels[k];
    return NULL;
}

const Kernel *kernel_best(Device device, Error *error) {
    for (size_t k = COUNT_OF(kernels); k-- > 0;)
        if (kernels[k].device == device && kernels[k].usable(error))
            return &kernels[k];
    return NULL;
}

bool kernel_offers(const Kernel *kernel, Method method, Error *error) {
    if (method == METHOD_JACOBI || kernel->cpu)
        return true;
    if (kernel->device == DEVICE_CUDA)
        return fail(error,
                    "--method %s runs on the CPU only: the GPU's kernels do plain sweeps. Use --device cpu.",
                    method_names[method]);
    return fail(error, "the %s kernel does plain sweeps only. For --method %s, leave out --kernel.",
                kernel->name, method_names[method]);
}

static bool take_statistics(const Task *task) {
    const Plan *plan = task->plan;
    const double scale = tally_scale(plan->magnitude);
    const size_t cols = (size_t)plan->cols;
    Tally tally = {0};
    for (size_t row = 0; row < (size_t)plan->rows; row++) {
        for (size_t at = row * cols; at < (row + 1) * cols; at++)
            if (plan->interior[at]) {
                tally_sums_add(&tally.sums, plan->field[at], scale);
                tally.counts[tally_bin(plan->field[at])]++;
            }
        if (!task_wanted(task))
            return false;
    }
    tally_finish(&tally, scale, task->answer);
    return true;
}

bool kernel_solve(const Kernel *kernel, Plan *plan, const Settings *settings, const atomic_bool *cancel,
                  Answer *answer, Error *error) {
    Task task = {plan, settings, cancel, answer, error};
    *answer = (Answer){0};
    return kernel_offers(kernel, settings->method, error) && reference_solve(&task) && take_statistics(&task);
}

Ceilings kernel_ceilings(const Kernel *kernel) {
    (void)kernel;
    return (Ceilings){NAN, NAN, NAN};
}
