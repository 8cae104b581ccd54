/* Speedup, time and losses against the number of workers. */
#include <math.h>

#include "common/formats/quantity.h"
#include "report/page/chart.h"
#include "report/page/figures.h"
#include "report/page/html.h"
#include "report/report_tables.h"

enum { CURVE_STEPS = 48 };

static const Pen ideal_pen = {.series = -1, .line = LINE_DOTTED};

static bool has_speedup(const Series *series) {
    return series->count > 0 && !isnan(series->parallel_fraction);
}

/* A marker at the median, on a bar from the fastest repeat to the slowest. */
static void draw_repeats(Chart *chart, int series, int workers, double median, double one, double other) {
    const ChartPoint ends[] = {chart_place(chart, workers, one), chart_place(chart, workers, other)};
    const ChartPoint middle = chart_place(chart, workers, median);
    chart_line(chart, (Pen){.series = series, .line = LINE_SOLID}, ends, 2);
    chart_line(chart, (Pen){.series = series, .line = LINE_NONE, .marked = true}, &middle, 1);
}

static void draw_series_speedup(Chart *chart, const Series *series, int colour) {
    ChartPoint curve[CURVE_STEPS + 1];
    for (int k = 0; k <= CURVE_STEPS; k++) {
        const double workers = pow(series_top(series)->workers, (double)k / CURVE_STEPS);
        const double speedup = amdahl_speedup(series->parallel_fraction, workers);
        curve[k] = chart_place(chart, workers, speedup <= chart->y.high ? speedup : NAN);
    }
    chart_line(chart, (Pen){.series = colour, .line = LINE_DASHED}, curve, COUNT_OF(curve));
    const double alone = series->reference->seconds;
    for (const ScalingPoint *point = series->points; point < series->points + series->count; point++)
        draw_repeats(chart, colour, point->workers, point->speedup, alone / point->slowest,
                     fmin(alone / point->fastest, chart->y.high));
}

void draw_speedup(Buffer *page, const Report *report) {
    double workers = 0, speedup = 0;
    for (const Scorecard *scorecard = report->scorecards;
         scorecard < report->scorecards + report->scorecard_count; scorecard++) {
        for (size_t k = 0; has_speedup(scorecard->series) && k < scorecard->series->count; k++) {
            workers = fmax(workers, scorecard->series->points[k].workers);
            speedup = fmax(speedup, scorecard->series->points[k].speedup);
        }
    }
    if (workers == 0) {
        html_element(
            page, "p class=absent",
            "Speedup: not measured. It needs a run on one worker and a run on more; 'heatfarm scale' makes "
            "them.");
        return;
    }
    Chart chart = chart_begin(page, "Speedup against workers");
    chart_axes(&chart, axis_counting(workers, "Workers"),
               axis_linear(fmax(workers, speedup), "Speedup (× one worker)"));
    chart_line(&chart, ideal_pen,
               (ChartPoint[]){chart_place(&chart, 1, 1), chart_place(&chart, workers, workers)}, 2);
    for (int k = 0; (size_t)k < report->scorecard_count; k++) {
        const Series *series = report->scorecards[k].series;
        if (!has_speedup(series))
            continue;
        draw_series_speedup(&chart, series, k);
        chart_key(&chart, (Pen){.series = k, .line = LINE_DASHED, .marked = true},
                  sentence("%s, F = %s", scorecard_name(report, &report->scorecards[k]).text,
                           quantity_fixed(series->parallel_fraction, 3).text)
                      .text);
    }
    chart_key(&chart, ideal_pen, "Ideal");
    chart_end(&chart,
              "Markers are medians, on bars that span the repeats. Dashed lines are Amdahl's fit, with "
              "parallel fraction F.");
}

typedef struct {
    ChartPoint least, most;
    int points;
} ChartBounds;

static void include(ChartBounds *bounds, int workers, double seconds) {
    if (!(seconds > 0 && isfinite(seconds)))
        return;
    bounds->least = (ChartPoint){fmin(bounds->least.x, workers), fmin(bounds->least.y, seconds)};
    bounds->most = (ChartPoint){fmax(bounds->most.x, workers), fmax(bounds->most.y, seconds)};
    bounds->points++;
}

static ChartBounds bounds_of_times(const Report *report) {
    ChartBounds bounds = {.least = {INFINITY, INFINITY}};
    for (const Scorecard *scorecard = report->scorecards;
         scorecard < report->scorecards + report->scorecard_count; scorecard++) {
        for (const ScalingPoint *point = scorecard->series->points;
             point < scorecard->series->points + scorecard->series->count; point++) {
            include(&bounds, point->workers, point->fastest);
            include(&bounds, point->workers, point->slowest);
        }
    }
    for (size_t k = 0; k < report->forecast.count; k++)
        for (int schedule = 0; schedule < SCHEDULE_COUNT; schedule++)
            include(&bounds, report->forecast.predictions[k].workers,
                    report->forecast.predictions[k].seconds[schedule]);
    return bounds;
}

static void draw_series_times(Chart *chart, const Series *series, int colour) {
    for (const ScalingPoint *point = series->points; point < series->points + series->count; point++) {
        const ScalingPoint *before = point > series->points ? point - 1 : point;
        chart_line(chart, (Pen){.series = colour, .line = LINE_SOLID},
                   (ChartPoint[]){chart_place(chart, before->workers, before->seconds),
                                  chart_place(chart, point->workers, point->seconds)},
                   2);
        draw_repeats(chart, colour, point->workers, point->seconds, point->fastest, point->slowest);
    }
}

static void draw_predictions(Chart *chart, const Forecast *forecast, int first_colour) {
    for (int schedule = 0; schedule < SCHEDULE_COUNT && forecast->count > 0; schedule++) {
        ChartPoint positions[FORECAST_COUNT_LIMIT];
        for (size_t k = 0; k < forecast->count; k++)
            positions[k] = chart_place(chart, forecast->predictions[k].workers,
                                       forecast->predictions[k].seconds[schedule]);
        const Pen pen = {.series = first_colour + schedule, .line = LINE_DOTTED, .marked = true};
        chart_line(chart, pen, positions, forecast->count);
        chart_key(chart, pen, sentence("Forecast, %s", schedule_names[schedule]).text);
    }
}

void draw_times(Buffer *page, const Report *report) {
    const ChartBounds bounds = bounds_of_times(report);
    if (bounds.points <= 2)
        return; /* one run, which the table shows as well */
    Chart chart = chart_begin(page, "Time against workers");
    chart_axes(&chart, axis_logarithmic(bounds.least.x, bounds.most.x, 2, "Workers"),
               axis_logarithmic(bounds.least.y, bounds.most.y, 10, "Time (s)"));
    for (int k = 0; (size_t)k < report->scorecard_count; k++) {
        if (report->scorecards[k].series->count == 0)
            continue;
        draw_series_times(&chart, report->scorecards[k].series, k);
        chart_key(&chart, (Pen){.series = k, .line = LINE_SOLID, .marked = true},
                  scorecard_name(report, &report->scorecards[k]).text);
    }
    draw_predictions(&chart, &report->forecast, (int)report->scorecard_count);
    chart_end(&chart, "From the first assignment to the last row. Both axes are logarithmic.");
}

static const struct {
    const char *class, *name;
} parts[] = {
    {"solve", "Solving"},
    {"slower", "Extra solving time"},
    {"load", "Loading plans"},
    {"uneven", "Idle through imbalance"},
    {"waiting", "Waiting for the master"},
};

static void draw_loss_bar(Buffer *page, const ScalingPoint *point) {
    const double solving = point->busy - point->loading, whole = point->workers * point->seconds;
    const double useful = solving * fmin(point->solve_scaling, 1);
    const double seconds[COUNT_OF(parts)] = {useful, solving - useful, point->loading,
                                             point->workers * point->busiest - point->busy,
                                             whole - point->workers * point->busiest};
    buffer_printf(page, "<span>%d</span><div class=bar>", point->workers);
    for (size_t k = 0; k < COUNT_OF(parts); k++) {
        const double share = seconds[k] / whole;
        if (!(share >= 0.002 && isfinite(share)))
            continue;
        html_element(page,
                     sentence("i class=%s style=\"width:%.1f%%\" title=\"%s: %.1f%%\"", parts[k].class,
                              100 * fmin(share, 1), parts[k].name, 100 * share)
                         .text,
                     share >= 0.1 ? quantity_percent(share).text : "");
    }
    buffer_printf(page, "</div>\n");
}

void draw_losses(Buffer *page, const Scorecard *scorecard) {
    buffer_printf(page, "<figure><div class=bars><span>Workers</span><b>Where their time went</b>\n");
    for (size_t k = 0; k < scorecard->series->count; k++)
        draw_loss_bar(page, &scorecard->series->points[k]);
    if (scorecard->series->count == 0)
        draw_loss_bar(page, scorecard->top);
    buffer_printf(page, "</div><div class=legend>");
    for (size_t k = 0; k < COUNT_OF(parts); k++)
        buffer_printf(page, "<span><i class=%s></i>%s</span>", parts[k].class, parts[k].name);
    buffer_printf(page, "</div></figure>\n");
}
