/* Loads the result files and studies that a picture shows. */
#include "cli/plot/kinds.h"
#include "report/study_print.h"

static bool load(Results *results, const char *path, Error *error) {
    return results_load(results, path, message, error) &&
           (results_count(results).solved > 0 ||
            fail(error, "%s has no solved building to draw. 'heatfarm status' says how far it is.", path));
}

/* A histogram of the options' column, or without one, the what-if curves. */
static bool draw_results(Operands operands, const PlotOptions *options, const Column *column, Error *error) {
    Results results[CHART_FILE_LIMIT] = {0};
    const ChartRequest request = {.results = results,
                                  .names = operands.word,
                                  .count = operands.count,
                                  .range = options->range,
                                  .path = options->output};
    bool ok = true;
    for (int k = 0; ok && k < operands.count; k++)
        ok = load(&results[k], operands.word[k], error);
    ok = ok &&
         (column ? plot_histogram(&request, options->table, column, error) : plot_whatif(&request, error));
    for (int k = 0; k < operands.count; k++)
        results_free(&results[k]);
    return ok;
}

bool picture_of_histogram(Operands operands, const PlotOptions *options, Error *error) {
    return draw_results(operands, options, options->column, error);
}

bool picture_of_whatif(Operands operands, const PlotOptions *options, Error *error) {
    return draw_results(operands, options, NULL, error);
}

bool picture_of_timeline(Operands operands, const PlotOptions *options, Error *error) {
    Study study;
    const bool ok = study_load(&study, operands.word, (size_t)operands.count, message, error) &&
                    plot_timeline(&study, options->output, error);
    study_free(&study);
    return ok;
}

bool picture_of_speedup(Operands operands, const PlotOptions *options, Error *error) {
    Study study;
    bool ok = study_load_any(&study, operands.word, (size_t)operands.count, message, error);
    if (ok)
        study_warn(&study);
    ok = ok && plot_speedup(&study, operands.word[0], options->output, error);
    study_free(&study);
    return ok;
}
