/* Pictures of convergence, temperatures, timelines and speedup. */
#include <math.h>
#include <stdlib.h>

#include "analysis/summary.h"
#include "common/formats/quantity.h"
#include "report/colours.h"
#include "report/gnuplot.h"
#include "report/plot.h"
#include "report/timeline.h"

enum { WIDTH = 800, HEIGHT = 520, HISTOGRAM_BARS = 48 };

bool plot_convergence(const Convergence *convergence, const char *id, const Settings *settings,
                      const char *path, Error *error) {
    if (convergence->count == 0 || convergence->samples->change == 0)
        return fail(error, "building %s has no convergence to draw, since %s.", id,
                    convergence->count ? "its first sweep changes nothing" : "--max-sweeps is 0");
    const int sweeps = convergence->samples[convergence->count - 1].sweep;
    Picture picture = {.path = path, .settings = settings};
    Buffer *script = &picture.script;
    picture_begin(&picture, WIDTH, HEIGHT);
    picture_title(&picture, "Building %s: %s %d sweep%s", id,
                  convergence->stopped_by == STOPPED_TOLERANCE ? "converged after"
                  : convergence->stopped_by == STOPPED_CAP     ? "not converged after"
                                                               : "the first",
                  sweeps, text_plural((size_t)sweeps));
    buffer_printf(script, "$samples << END\n");
    for (const ConvergenceSample *at = convergence->samples; at < convergence->samples + convergence->count;
         at++)
        buffer_printf(script, "%d %.9g %.9g\n", at->sweep, at->change, at->residual);
    const char *style = sweeps < 30 ? "linespoints" : "lines";
    buffer_printf(script,
                  "END\nset xlabel 'Sweeps'\nset ylabel 'Change or residual (°C)'\nset xrange [0:%d]\n"
                  "set xtics %g\nset logscale y\nset format y '%%g'\nset key top right\n"
                  "plot $samples using 1:3 with %s linetype 2 dashtype (12,6) title 'Residual (L2 norm)', "
                  "$samples using 1:2 with %s linetype 1 title 'Largest change in a sweep'",
                  sweeps, stats_round_step(fmax(sweeps / 8.0, 1)), style, style);
    if (settings->stop != STOP_FIXED)
        buffer_printf(script, ", %.9e with lines linetype 7 dashtype (2,6) title 'Tolerance for the %s, %g'",
                      settings->tol, stop_names[settings->stop], settings->tol);
    buffer_printf(script, "\n");
    return picture_finish(&picture, error);
}

bool plot_histogram(const Results *results, const char *source, const char *path, Error *error) {
    const size_t solved = results_count(results).solved;
    if (solved == 0)
        return fail(error, "%s has no solved building to draw. 'heatfarm status' says how far it is.",
                    source);
    Summary summary;
    if (!summary_make(&summary, results, (int)fmin(8 + 2 * sqrt((double)solved), HISTOGRAM_BARS), error))
        return false;
    const Binned *binned = &summary.by_temperature;
    Picture picture = {.path = path, .settings = &results->settings};
    Buffer *script = &picture.script;
    picture_begin(&picture, WIDTH, HEIGHT);
    picture_title(&picture, "%s: %zu building%s%s", source, solved, text_plural(solved),
                  summary_is_partial(results) ? " (a partial result)" : "");
    buffer_printf(script, "$bars << END\n");
    double tallest = 0;
    for (int k = 0; k < binned->bins.count; k++) {
        buffer_printf(script, "%.17g %zu\n", bins_edge(binned->bins, k) + binned->bins.step / 2,
                      binned->buildings[k]);
        tallest = fmax(tallest, (double)binned->buildings[k]);
    }
    const double top = 1.15 * tallest, average = summary.mean_temp.mean;
    buffer_printf(
        script,
        "END\n$average << END\n%.17g 0\n%.17g %g\nEND\n"
        "set xlabel 'Mean temperature (°C)'\nset ylabel 'Buildings'\n"
        "set xrange [%.17e:%.17e]\nset yrange [0:%g]\nset ytics %g\nset boxwidth %.17e absolute\n"
        "plot $bars with boxes linetype 1 linewidth 1 fill solid border linecolor rgb 'white' notitle, "
        "$average with lines linetype 2 dashtype (12,6) title 'Average, %#.4g °C'\n",
        average, average, top, bins_edge(binned->bins, -1), bins_edge(binned->bins, binned->bins.count + 1),
        top, stats_round_step(fmax(top / 8, 1)), binned->bins.step, average);
    return picture_finish(&picture, error);
}

static void write_blocks(Buffer *script, const Timeline *timeline) {
    const double filled = 0.84;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        /* An empty block first, since gnuplot leaves a plot without data out of the legend. */
        buffer_printf(script, "$activity%d << END\n0 0 0 0\n", (int)activity);
        for (const TimelineBlock *block = timeline->blocks; block < timeline->blocks + timeline->count;
             block++)
            if (block->activity == activity)
                buffer_printf(script, "%.7g %.7g %.4f %.4f\n", block->when.from, block->when.to,
                              block->band + filled * (0.5 - block->high),
                              block->band + filled * (0.5 - block->low));
        buffer_printf(script, "END\n");
    }
    buffer_printf(script, "set ytics (");
    for (int band = 0; band < timeline->bands; band += timeline_label_step(timeline, 16))
        buffer_printf(script, "%s'%d' %d", band ? ", " : "", band * timeline->workers_per_band, band);
    buffer_printf(script, ")\n");
}

bool plot_timeline(const Study *study, const char *path, Error *error) {
    const Trial *first = study->file_count == 1 ? study->trials : study->machines->focus.trial;
    const size_t runs = study->file_count == 1 ? study->trial_count : 1;
    Timeline timeline;
    if (!timeline_make(&timeline, first, runs, error)) {
        free(timeline.blocks);
        return false;
    }
    Picture picture = {.path = path, .settings = &first->results->settings};
    picture_begin(&picture, WIDTH, (int)fmin(300 + 16 * timeline.bands, 720));
    if (runs == 1)
        picture_title(&picture, "%s: %s schedule, %s", first->path, schedule_names[first->schedule],
                      quantity_seconds(timeline.seconds).text);
    else
        picture_title(&picture, "%s: the workers of %zu runs, each from its own start", first->path, runs);
    write_blocks(&picture.script, &timeline);
    const Sentence grouping = sentence(" (%d per band)", timeline.workers_per_band);
    buffer_printf(
        &picture.script,
        "set xlabel 'Time (s)%s'\nset ylabel 'Worker%s'\nset xrange [0:%.9e]\nset yrange [%g:-0.6]\n"
        "set grid noytics\nset key below horizontal Left reverse samplen 1.5 height 1\n"
        "plot $activity0 using 1:3:1:2:3:4 with boxxyerror linetype 1 linewidth 0.6 fill solid %s "
        "title 'Solving', $activity1 using 1:3:1:2:3:4 with boxxyerror linecolor rgb '" COLOUR_ORANGE
        "' fill solid noborder title 'Loading'\n",
        timeline.shares ? "; height is the share of each moment" : "",
        timeline.workers_per_band > 1 ? grouping.text : "", timeline.seconds, timeline.bands - 0.4,
        timeline.shares ? "noborder" : "border linecolor rgb 'white'");
    free(timeline.blocks);
    return picture_finish(&picture, error);
}

/* Adds the series' data to `script`, and its part of the plot command to `plots`. */
static void add_series(Buffer *script, Buffer *plots, const Series *series) {
    static const int markers[SCHEDULE_COUNT] = {7, 5}; /* a disc and a square */
    const char *name = schedule_names[series->schedule];
    const double alone = series->reference->seconds, fraction = series->parallel_fraction;
    buffer_printf(script, "$%s << END\n", name);
    for (const ScalingPoint *point = series->points; point < series->points + series->count; point++)
        buffer_printf(script, "%d %g %g %g\n", point->workers, point->speedup, alone / point->slowest,
                      alone / point->fastest);
    buffer_printf(script, "END\n");
    buffer_printf(plots,
                  ", $%s with yerrorbars linetype %d pointtype %d title '%s: median and range', "
                  "(x < 1 ? NaN : 1 / (%.9e + %.9e / x)) with lines linetype %d dashtype (12,6) "
                  "title 'Amdahl fit, F = %.3f'",
                  name, series->schedule + 1, markers[series->schedule],
                  series->schedule == SCHEDULE_STATIC ? "Static" : "Dynamic", 1 - fraction, fraction,
                  series->schedule + 1, fraction);
}

bool plot_speedup(const Study *study, const char *source, const char *path, Error *error) {
    const Machine *machine = study->machines;
    if (isnan(machine->series[SCHEDULE_DYNAMIC].parallel_fraction) &&
        isnan(machine->series[SCHEDULE_STATIC].parallel_fraction))
        return fail(
            error,
            "%s has no speedup to draw. That needs whole runs on one worker and on more, on one kind of "
            "processor: 'heatfarm scale' makes them.",
            source);
    Picture picture = {.path = path, .settings = &study->files->results.settings};
    Buffer plots = {0};
    picture_begin(&picture, WIDTH - 120, HEIGHT);
    picture_title(&picture, "Speedup on %s", machine_name(machine).text);
    const int workers = machine->focus.workers;
    double highest = workers;
    for (const Series *series = machine->series; series < machine->series + SCHEDULE_COUNT; series++) {
        if (isnan(series->parallel_fraction))
            continue;
        add_series(&picture.script, &plots, series);
        for (size_t k = 0; k < series->count; k++)
            highest = fmax(highest, series->points[k].speedup);
    }
    buffer_printf(&picture.script,
                  "set xlabel 'Workers'\nset ylabel 'Speedup (× one worker)'\nset key top left Left reverse\n"
                  "set xrange [0:%g]\nset yrange [0:%g]\nset xtics %g\nset samples 400\n"
                  "plot (x < 1 ? NaN : x) with lines linetype 7 dashtype (2,6) title 'Ideal'%s\n",
                  1.05 * workers, 1.1 * highest, stats_round_step(fmax(workers / 10.0, 1)),
                  buffer_text(&plots));
    picture.script.failed |= plots.failed;
    buffer_free(&plots);
    return picture_finish(&picture, error);
}
