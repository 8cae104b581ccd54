/* heatfarm verify */
#include <stdio.h>

#include "cli/command.h"
#include "cli/verify_show.h"
#include "cli/verify_solver.h"
#include "common/clock.h"
#include "common/machine.h"
#include "farm/launcher.h"
#include "kernels/cards.h"
#include "report/gnuplot.h"

extern const Command command_verify;

typedef struct {
    Rig rig;
    Baseline baseline;
    Buffer findings;
} Hearing;

static void try_methods(Hearing *hearing, const Kernel *kernel, Short label) {
    for (Method method = METHOD_JACOBI; method_names[method]; method++) {
        Error refusal;
        if (!kernel_offers(kernel, method, &refusal))
            continue;
        Finding finding = {label, method};
        const Subject subject = {method, rig_solve, &hearing->rig};
        finding.passed = verify_subject(&subject, &hearing->baseline, &finding.verdict);
        buffer_append(&hearing->findings, &finding, sizeof finding);
    }
}

/* A GPU kernel is tried on every card, since one of them may be faulty. */
static void try_kernels(Hearing *hearing) {
    Card cards[CARD_LIMIT];
    bool present;
    Error why;
    const int card_count = cards_find(cards, &present, &why);
    if (present && card_count == 0)
        message("warning: this node's GPUs are not verified: %s", why.message);
    const Kernel *kernel;
    for (int k = 0; (kernel = kernel_at(k)); k++) {
        const int devices = kernel->device == DEVICE_CUDA ? card_count : kernel->usable(&why);
        for (int device = 0; device < devices; device++) {
            Short label;
            snprintf(label.text, sizeof label.text, devices > 1 ? "%s:%d" : "%s", kernel->name, device);
            rig_mount(&hearing->rig, kernel, device);
            try_methods(hearing, kernel, label);
        }
    }
}

/* Returns whether all passed. */
static bool pronounce(const Finding *findings, size_t count, double seconds) {
    WorkerInfo node;
    machine_host(node.host, sizeof node.host);
    size_t failures = 0;
    for (size_t k = 0; k < count; k++)
        failures += !findings[k].passed;
    findings_print(findings, count);
    if (failures == 0)
        printf("\nAll %zu passed on %s, in %s.\n", count, node.host, text_duration(seconds).text);
    else
        printf("\n%zu of %zu FAILED on %s. Do not trust their results from this build and machine.\n",
               failures, count, node.host);
    fflush(stdout);
    for (const Finding *finding = findings; finding < findings + count; finding++)
        for (int proof = 0; proof < PROOF_COUNT; proof++)
            if (!finding->verdict.passed[proof])
                message("%s, %s: %s", finding->kernel.text, method_names[finding->method],
                        finding->verdict.why[proof].message);
    return failures == 0;
}

static ExitCode hear(Hearing *hearing, const char *picture) {
    const double start = clock_now();
    Error error;
    if (!verify_baseline(&hearing->baseline, &error) || !rig_open(&hearing->rig, &error))
        return command_failed(&error);
    try_kernels(hearing);
    rig_close(&hearing->rig);
    const bool noted = !hearing->findings.failed || fail_memory(&error);
    if (!noted)
        return command_failed(&error);
    const Finding *findings = (const Finding *)hearing->findings.data;
    const size_t count = hearing->findings.size / sizeof *findings;
    const bool passed = pronounce(findings, count, clock_now() - start);
    if (picture && !findings_plot(findings, count, picture, &error))
        return command_failed(&error);
    return passed ? EXIT_DONE : EXIT_CANNOT_RUN;
}

static ExitCode verify_main(int argc, char **argv) {
    const char *picture = NULL;
    command_parse(&command_verify, argc, argv, (void *)&picture);
    if (picture && !picture_format_known(picture))
        command_misused(&command_verify, "the picture's name must end in .png or .svg.");
    if (launcher_rank() > 0) /* every rank verifies its own node, but one picture is enough */
        picture = NULL;
    Error error;
    if (picture && !gnuplot_present(&error))
        return command_failed(&error);
    Hearing hearing = {0};
    const ExitCode code = hear(&hearing, picture);
    verify_baseline_free(&hearing.baseline);
    buffer_free(&hearing.findings);
    return code;
}

static const Option verify_options[] = {
    {"output", "FILE", "Also plot the residuals and the convergence, as .png or .svg", option_text, 0,
     .letter = 'o'},
    {0},
};

const Command command_verify = {
    .name = "verify",
    .usage = "[-o FILE.png|svg]",
    .summary = "Prove this machine's kernels against exact solutions and each other",
    .description =
        "Solves made-up plans whose solutions are known, with every kernel and method usable here and on "
        "every "
        "GPU. It shows the residual every 500 sweeps, second-order convergence as the grid is refined, and "
        "that every jacobi kernel gives the same bits.\n\n"
        "It takes a few seconds, and exits with 1 on any failure. Run it after building with a new compiler, "
        "and "
        "on each new kind of node.",
    .example = "heatfarm verify\nsrun --gpus 1 heatfarm verify -o verify.png",
    .groups = {{verify_options}},
    .main = verify_main,
};
