#include "report/plot.h"

#include <limits.h>

#include "cli/command_table.h"
#include "cli/convergence.h"
#include "cli/options/output_names.h"
#include "cli/options/settings_options.h"
#include "common/text.h"
#include "plans/source.h"
#include "report/gnuplot.h"
#include "report/study_print.h"

typedef enum { KIND_PLAN, KIND_FIELD, KIND_CONVERGENCE, KIND_HISTOGRAM, KIND_TIMELINE, KIND_SPEEDUP } Kind;

static const char *const kind_names[] = {"plan",     "field",   "convergence", "histogram",
                                         "timeline", "speedup", NULL};

typedef struct {
    const char *output;
    Settings settings;
} Options;

static const Option options_table[] = {
    {"output", "FILE", "The picture: FILE.png or FILE.svg", option_text, offsetof(Options, output),
     .letter = 'o'},
    {NULL},
};

static bool draw_plan(const Source *source, const char *id, const Options *options, Plan *plan,
                      Error *error) {
    /* Walls are told apart by the temperatures in the file. */
    const Settings as_filed = settings_default(METHOD_JACOBI, STOP_CHANGE);
    return source_load(source, id, &as_filed, plan, error) && plan_expand(plan, error) &&
           plot_plan(plan, id, &options->settings, options->output, error);
}

static bool draw_solve(Kind kind, const Source *source, const char *id, const Options *options, Plan *plan,
                       Error *error) {
    const Settings *settings = &options->settings;
    const Kernel *kernel = kernel_best(DEVICE_CPU, error);
    Answer answer;
    if (!kernel || !source_load(source, id, settings, plan, error) ||
        !kernel_solve(kernel, 0, settings, plan, &answer, error))
        return false;
    if (kind == KIND_FIELD)
        return plot_field(plan, id, &answer, settings, options->output, error);
    Convergence convergence;
    return source_load(source, id, settings, plan, error) && plan_expand(plan, error) &&
           convergence_measure(&convergence, kernel, plan, &answer, error) &&
           plot_convergence(&convergence, id, settings, options->output, error);
}

/* A plan that cannot be loaded is left for drawing to explain. */
static void warn_of_walls(const Source *source, const char *id, const Settings *settings, Plan *plan) {
    Error unread;
    if (settings_change_walls(settings) && source_load(source, id, settings, plan, &unread))
        settings_options_warn_walls(settings, plan->walls_replaced, sentence("building %s", id).text);
}

static bool draw_building(Kind kind, const char *data, const char *id, const Options *options, Error *error) {
    Source *source = source_open(data, PIPES_READ, error);
    if (!source)
        return false;
    Plan plan = {0};
    warn_of_walls(source, id, &options->settings, &plan);
    const bool ok = kind == KIND_PLAN ? draw_plan(source, id, options, &plan, error)
                                      : draw_solve(kind, source, id, options, &plan, error);
    plan_free(&plan);
    source_release(source);
    return ok;
}

static bool draw_histogram(const char *source, const char *output, Error *error) {
    Results results = {0};
    const bool ok =
        results_load(&results, source, message, error) && plot_histogram(&results, source, output, error);
    results_free(&results);
    return ok;
}

static bool draw_study(Kind kind, Operands sources, const char *output, Error *error) {
    Study study;
    bool ok = study_load(&study, sources.word, (size_t)sources.count, message, error);
    if (ok && kind == KIND_SPEEDUP)
        study_warn(&study);
    ok = ok && (kind == KIND_SPEEDUP ? plot_speedup(&study, sources.word[0], output, error)
                                     : plot_timeline(&study, output, error));
    study_free(&study);
    return ok;
}

static void check_usage(Kind kind, Operands sources, Options *options) {
    static const char *const takes[] = {"DATA ID", "DATA ID", "DATA ID", "OUT.h5", "OUT.h5", "STUDY"};
    const bool of_building = kind <= KIND_CONVERGENCE;
    if (kind == KIND_SPEEDUP ? sources.count < 1 : sources.count != (of_building ? 2 : 1))
        command_misused(&command_plot, "Usage: heatfarm plot %s %s -o FILE.png|svg", kind_names[kind],
                        takes[kind]);
    if (!options->output)
        command_misused(&command_plot, "plot needs a name for the picture: -o FILE.png or -o FILE.svg.");
    if (!picture_format_known(options->output))
        command_misused(&command_plot, "-o takes a name that ends in .png or .svg, not '%s'.",
                        options->output);
    const Settings given = options->settings;
    settings_options_finish(&command_plot, &options->settings);
    const Settings defaults = settings_default(METHOD_JACOBI, STOP_CHANGE);
    Error differences;
    if (!of_building && !settings_agree(&options->settings, &defaults, &differences))
        command_misused(&command_plot, "plot %s solves nothing, so it takes no solver options.",
                        kind_names[kind]);
    if (kind == KIND_CONVERGENCE && options->settings.method == METHOD_STEADY)
        command_misused(&command_plot,
                        "plot convergence shows Jacobi sweeps, and --method steady does none.");
    if (kind == KIND_FIELD || kind == KIND_CONVERGENCE)
        settings_options_warn_unused(&given);
    else
        settings_options_warn_unsolved(&given, sentence("plot %s", kind_names[kind]).text);
}

static ExitCode plot_main(int argc, char **argv) {
    Options options = {.settings = settings_options_unset()};
    const Operands operands = command_parse(&command_plot, argc, argv, &options);
    const Kind kind = (Kind)text_find(kind_names, operands.word[0]);
    const Operands sources = {operands.word + 1, operands.count - 1};
    check_usage(kind, sources, &options);
    Error error;
    for (int k = 0; k < (kind <= KIND_CONVERGENCE ? 1 : sources.count); k++)
        if (!output_names_check_input(options.output, sources.word[k], &error))
            return command_failed(&error);
    const bool ok =
        gnuplot_present(&error) &&
        (kind <= KIND_CONVERGENCE ? draw_building(kind, sources.word[0], sources.word[1], &options, &error)
         : kind == KIND_HISTOGRAM ? draw_histogram(sources.word[0], options.output, &error)
                                  : draw_study(kind, sources, options.output, &error));
    return ok ? EXIT_DONE : command_failed(&error);
}

const Command command_plot = {
    .name = "plot",
    .usage = "KIND ... -o FILE.png|svg [options]",
    .summary = "Draw a plan, its field, its convergence, or a result",
    .description =
        "Draws through gnuplot.\n\n"
        "'plan DATA ID' shows a building's rooms and walls. 'field DATA ID' solves it and shows the "
        "temperatures. 'convergence DATA ID' shows the largest change and the residual against sweeps. "
        "These three take the solver's options, and DATA is a folder, a zip or a pack.\n\n"
        "'histogram OUT.h5' shows the buildings' mean temperatures. 'timeline OUT.h5' shows when each "
        "worker loaded, solved and waited. 'speedup STUDY' shows both schedules, the ideal line and "
        "Amdahl's fit; it takes result files too.",
    .example = "heatfarm plot field plans 1 -o field.png\n"
               "heatfarm plot speedup study -o speedup.svg",
    .groups = {{options_table}, {settings_options, offsetof(Options, settings)}},
    .least_operands = 1,
    .most_operands = INT_MAX,
    .first_operand = kind_names,
    .main = plot_main,
};
