#include "report/page/chart.h"

#include <math.h>

#include "analysis/stats.h"
#include "common/formats/sentence.h"
#include "report/colours.h"
#include "report/page/html.h"

enum { LEFT = 56, RIGHT = CHART_WIDTH - 26, TOP = 12, BOTTOM = CHART_HEIGHT - 44, TICK_LIMIT = 8 };

/* Keeps an axis finite, whatever a file holds. */
#define AXIS_LIMIT 1e30

static Axis axis_from_zero(double most, double least_step, const char *title) {
    most = most > 0 && isfinite(most) ? most : 1;
    const double step = stats_round_step(fmax(most / TICK_LIMIT, least_step));
    return (Axis){.low = 0, .high = step * ceil(most / step), .step = step, .title = title};
}

Axis axis_linear(double most, const char *title) {
    return axis_from_zero(most, 0, title);
}

Axis axis_counting(double most, const char *title) {
    return axis_from_zero(most, 1, title);
}

Axis axis_logarithmic(double least, double most, double base, const char *title) {
    least = fmin(fmax(least, 1 / AXIS_LIMIT), AXIS_LIMIT);
    most = fmin(most, AXIS_LIMIT);
    const double first = floor(log(least) / log(base) + 1e-9);
    const double powers = fmax(ceil(log(most) / log(base) - 1e-9) - first, 1);
    return (Axis){.low = pow(base, first),
                  .high = pow(base, first + powers),
                  .logarithmic = true,
                  .step = pow(base, ceil(powers / TICK_LIMIT)),
                  .title = title};
}

static double share_along(Axis axis, double value) {
    return axis.logarithmic ? log(value / axis.low) / log(axis.high / axis.low) : value / axis.high;
}

/* NaN past the last tick. */
static double tick_at(Axis axis, int place) {
    const double tick = axis.logarithmic ? axis.low * pow(axis.step, place) : place * axis.step;
    return place <= TICK_LIMIT && tick <= axis.high * (1 + 1e-9) ? tick : NAN;
}

ChartPoint chart_place(const Chart *chart, double x, double y) {
    return (ChartPoint){LEFT + (RIGHT - LEFT) * share_along(chart->x, x),
                        BOTTOM - (BOTTOM - TOP) * share_along(chart->y, y)};
}

Chart chart_begin(Buffer *page, const char *label) {
    buffer_printf(page, "<figure><svg class=chart viewBox=\"0 0 %d %d\" role=img aria-label=\"", CHART_WIDTH,
                  CHART_HEIGHT);
    html_text(page, label);
    buffer_printf(page, "\">\n");
    return (Chart){.page = page};
}

void chart_label(Chart *chart, ChartPoint position, const char *anchor, const char *text) {
    if (isfinite(position.x + position.y))
        html_element(
            chart->page,
            sentence("text x=\"%.1f\" y=\"%.1f\" text-anchor=%s", position.x, position.y, anchor).text, text);
}

void chart_axes(Chart *chart, Axis x, Axis y) {
    chart->x = x;
    chart->y = y;
    for (int k = 0; !isnan(tick_at(x, k)); k++) {
        const double at = chart_place(chart, tick_at(x, k), y.low).x;
        buffer_printf(chart->page, "<path class=grid d=\"M%.1f %dV%d\"/>", at, TOP, BOTTOM);
        chart_label(chart, (ChartPoint){at, BOTTOM + 17}, "middle", sentence("%g", tick_at(x, k)).text);
    }
    for (int k = 0; !isnan(tick_at(y, k)); k++) {
        const double at = chart_place(chart, x.low, tick_at(y, k)).y;
        buffer_printf(chart->page, "<path class=grid d=\"M%d %.1fH%d\"/>", LEFT, at, RIGHT);
        chart_label(chart, (ChartPoint){LEFT - 6, at + 4}, "end", sentence("%g", tick_at(y, k)).text);
    }
    buffer_printf(chart->page, "<path class=axis d=\"M%d %dV%dH%d\"/>\n", LEFT, TOP, BOTTOM, RIGHT);
    chart_label(chart, (ChartPoint){(LEFT + RIGHT) / 2.0, CHART_HEIGHT - 7}, "middle", x.title);
    html_element(
        chart->page,
        sentence("text transform=\"translate(13 %d) rotate(-90)\" text-anchor=middle", (TOP + BOTTOM) / 2)
            .text,
        y.title);
}

static void draw(Buffer *svg, Pen pen, const ChartPoint *positions, size_t count) {
    static const char *const dashes[] = {[LINE_SOLID] = "none", [LINE_DASHED] = "7 4", [LINE_DOTTED] = "2 3"};
    static const char *const markers[] = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z",
                                          "m0-5l5 9h-10z", "m0-5l5 5l-5 5l-5-5z", "m0 5l5-9h-10z"};
    const char *colour = pen.series < 0 ? COLOUR_GREY : colour_at(pen.series);
    if (pen.line != LINE_NONE) {
        buffer_printf(svg, "<path class=line stroke=\"%s\" stroke-dasharray=\"%s\" d=\"", colour,
                      dashes[pen.line]);
        for (size_t k = 0; k < count; k++)
            if (isfinite(positions[k].x + positions[k].y))
                buffer_printf(svg, "%c%.1f %.1f",
                              k > 0 && isfinite(positions[k - 1].x + positions[k - 1].y) ? 'L' : 'M',
                              positions[k].x, positions[k].y);
        buffer_printf(svg, "\"/>\n");
    }
    for (size_t k = 0; k < count && pen.marked; k++)
        if (isfinite(positions[k].x + positions[k].y))
            buffer_printf(svg, "<path fill=\"%s\" d=\"M%.1f %.1f%s\"/>", colour, positions[k].x,
                          positions[k].y, markers[(size_t)pen.series % COUNT_OF(markers)]);
}

void chart_line(Chart *chart, Pen pen, const ChartPoint *positions, size_t count) {
    draw(chart->page, pen, positions, count);
}

void chart_key(Chart *chart, Pen pen, const char *name) {
    buffer_printf(&chart->legend, "<span><svg width=26 height=12 aria-hidden=true>");
    draw(&chart->legend, (Pen){.series = pen.series, .line = pen.line}, (ChartPoint[]){{0, 6}, {26, 6}}, 2);
    draw(&chart->legend, (Pen){.series = pen.series, .line = LINE_NONE, .marked = pen.marked},
         &(ChartPoint){13, 6}, 1);
    buffer_printf(&chart->legend, "</svg>");
    html_text(&chart->legend, name);
    buffer_printf(&chart->legend, "</span>\n");
}

void chart_end(Chart *chart, const char *caption) {
    buffer_printf(chart->page, "</svg>\n<div class=legend>%s</div>\n", buffer_text(&chart->legend));
    html_element(chart->page, "figcaption", caption);
    buffer_printf(chart->page, "</figure>\n");
    chart->page->failed |= chart->legend.failed;
    buffer_free(&chart->legend);
}
