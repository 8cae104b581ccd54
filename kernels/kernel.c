#include "kernels/kernel.h"

#include <string.h>

#include "kernels/cards.h"
#include "kernels/cpu/ceilings.h"
#include "kernels/cpu/reference.h"
#include "kernels/cpu/steady.h"
#include "kernels/cpu/tuned.h"
#include "kernels/tally.h"

static bool always(Error *error) {
    (void)error;
    return true;
}

#ifdef __x86_64__
/* These also ask whether the operating system saves the wider registers. */
static bool has_avx2(Error *error) {
    return (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) ||
           fail(error, "this processor lacks AVX2 or FMA. Leave out --kernel to use the best that it has.");
}

static bool has_avx512(Error *error) {
    return (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl")) ||
           fail(error, "this processor lacks AVX-512. Leave out --kernel to use the best that it has.");
}
#else
static bool needs_x86(Error *error) {
    return fail(error, "this is not an x86 processor. Leave out --kernel to use the best that it has.");
}
#endif

static bool has_card(Error *error) {
    Card cards[CARD_LIMIT];
    bool present;
    return cards_find(cards, &present, error) > 0;
}

static const Kernel kernels[] = {
    {"reference", DEVICE_CPU, always},
    {"portable", DEVICE_CPU, always, &portable_kernel},
#ifdef __x86_64__
    {"avx2", DEVICE_CPU, has_avx2, &avx2_kernel},
    {"avx512", DEVICE_CPU, has_avx512, &avx512_kernel},
#else
    {"avx2", DEVICE_CPU, needs_x86},        {"avx512", DEVICE_CPU, needs_x86},
#endif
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

static bool solve_field(const Kernel *kernel, const Task *task) {
    if (task->settings->method == METHOD_STEADY)
        return steady_solve(task);
    return kernel->cpu ? tuned_solve(kernel->cpu, task) : reference_solve(task);
}

bool kernel_solve(const Kernel *kernel, Plan *plan, const Settings *settings, const atomic_bool *cancel,
                  Answer *answer, Error *error) {
    Task task = {plan, settings, cancel, answer, error};
    *answer = (Answer){0};
    return kernel_offers(kernel, settings->method, error) && solve_field(kernel, &task) &&
           take_statistics(&task);
}

Ceilings kernel_ceilings(const Kernel *kernel) {
    return ceilings_measure(kernel->cpu ? kernel->cpu : &portable_kernel);
}
