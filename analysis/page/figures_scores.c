/* The Kiviat diagram and the roofline. */
#include <math.h>

#include "analysis/figure.h"
#include "analysis/page/chart.h"
#include "analysis/page/figures.h"
#include "analysis/page/html.h"
#include "analysis/report_tables.h"
#include "analysis/study_print.h"

enum { RADIUS = 122 };

/* The first spoke points up, and a topic of TOPIC_COUNT is the first again. */
static Spot on_spoke(Topic topic, double score) {
    const double angle = 2 * M_PI * (int)topic / (int)TOPIC_COUNT;
    return (Spot){CHART_WIDTH / 2.0 + RADIUS * score * sin(angle),
                  CHART_HEIGHT / 2.0 + 10 - RADIUS * score * cos(angle)};
}

static void draw_ring(Chart *chart, double score, const char *class) {
    buffer_printf(chart->page, "<path class=%s d=\"", class);
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
        buffer_printf(chart->page, "%c%.1f %.1f", topic ? 'L' : 'M', on_spoke(topic, score).x,
                      on_spoke(topic, score).y);
    buffer_printf(chart->page, "z\"/>\n");
}

static void draw_spoke(Chart *chart, const Report *report, Topic topic) {
    bool measured = false;
    for (size_t k = 0; k < report->card_count; k++)
        measured |= isfinite(report->cards[k].scores[topic].value);
    const Spot centre = on_spoke(topic, 0), end = on_spoke(topic, 1);
    buffer_printf(chart->page, "<path class=%s d=\"M%.1f %.1fL%.1f %.1f\"/>", measured ? "axis" : "grid",
                  centre.x, centre.y, end.x, end.y);
    const char *anchor = topic == 0 ? "middle" : end.x > centre.x ? "start" : "end";
    Spot label = on_spoke(topic, 1.08);
    label.y += topic == 0 ? (measured ? 0 : -15) : end.y > centre.y ? 10 : 0;
    chart_label(chart, label, anchor, topic_titles[topic]);
    if (!measured)
        chart_label(chart, (Spot){label.x, label.y + 15}, anchor, "not measured");
}

void draw_kiviat(Buffer *page, const Report *report) {
    Chart chart = chart_begin(page, "Kiviat diagram of the five scores");
    draw_ring(&chart, 1, "ring-good");
    draw_ring(&chart, SCORE_GOOD, "ring-fair");
    draw_ring(&chart, SCORE_FAIR, "ring-poor");
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
        draw_spoke(&chart, report, topic);
    for (int k = (int)report->card_count - 1; k >= 0; k--) {
        Spot spots[TOPIC_COUNT + 1];
        for (Topic topic = 0; topic <= TOPIC_COUNT; topic++) {
            const double score = report->cards[k].scores[topic % TOPIC_COUNT].value;
            spots[topic] = on_spoke(topic, score > 1 ? 1 : score < 0 ? 0 : score);
        }
        chart_line(&chart, (Pen){k, LINE_SOLID, true}, spots, COUNT_OF(spots));
    }
    for (int k = 0; (size_t)k < report->card_count; k++)
        chart_key(&chart, (Pen){k, LINE_SOLID, true}, card_name(report, &report->cards[k]).text);
    chart_end(&chart,
              "The centre is 0 and the rim is 1. The rings are at 0.6 (fair) and 0.8 (good). A topic that "
              "is not measured leaves a gap.");
}

/* The axes are in GFLOP/s. */
#define GIGA 1e9

static void draw_roof(Chart *chart, Pen pen, const char *name, double bandwidth, double peak) {
    if (isnan(bandwidth))
        return;
    const double start = fmax(chart->x.low, chart->y.low * GIGA / bandwidth);
    const Spot spots[] = {chart_place(chart, start, start * bandwidth / GIGA),
                          chart_place(chart, peak / bandwidth, peak / GIGA)};
    chart_line(chart, pen, spots, COUNT_OF(spots));
    chart_key(chart, pen, sentence("%s, %s", name, figure_si(bandwidth, "B/s").text).text);
}

void draw_roofline(Buffer *page, const Report *report, const Scorecard *card) {
    const Roofline *roofline = &card->roofline;
    const Ceilings *roof = &roofline->ceilings;
    const Sentence machine = machine_name(card->machine);
    if (!isfinite(roof->flops + roofline->flops + roofline->plan_intensity)) {
        html_element(
            page, "p class=absent",
            sentence("Roofline%s%s: not measured. %s", report->study->machine_count > 1 ? " of " : "",
                     report->study->machine_count > 1 ? machine.text : "",
                     isnan(roof->flops) ? "'heatfarm scale' and 'heatfarm run --measure-ceilings' record "
                                          "the ceilings."
                                        : "The run did no sweeps.")
                .text);
        return;
    }
    const double ridge = roof->flops / fmax(roof->cache_bandwidth, roof->bandwidth);
    const double left = fmin(fmin(ridge, roofline->sweep_intensity), roofline->plan_intensity) / 2;
    const double right = fmax(fmax(roof->flops / roof->bandwidth, roofline->plan_intensity), 1) * 2;
    Chart chart = chart_begin(page, "Roofline of one worker");
    chart_axes(&chart, axis_logarithmic(left, right, 10, "Arithmetic intensity (FLOP/byte)"),
               axis_logarithmic(fmin(roofline->flops, roof->flops / 10) / GIGA / 1.2,
                                fmax(roofline->flops, roof->flops) / GIGA * 1.2, 10, "GFLOP/s, one worker"));
    const Pen peak_pen = {-1, LINE_SOLID}, reached_pen = {0, LINE_DOTTED, true};
    chart_line(&chart, peak_pen,
               (Spot[]){chart_place(&chart, fmax(ridge, chart.x.low), roof->flops / GIGA),
                        chart_place(&chart, chart.x.high, roof->flops / GIGA)},
               2);
    chart_key(&chart, peak_pen, sentence("Peak, %s", figure_si(roof->flops, "FLOP/s").text).text);
    draw_roof(&chart, (Pen){2, LINE_SOLID},
              card->machine->info->device == DEVICE_CUDA ? "Shared memory" : "L2 cache",
              roof->cache_bandwidth, roof->flops);
    draw_roof(&chart, (Pen){1, LINE_DASHED}, "Memory", roof->bandwidth, roof->flops);
    chart_line(&chart, reached_pen,
               (Spot[]){chart_place(&chart, roofline->sweep_intensity, roofline->flops / GIGA),
                        chart_place(&chart, roofline->plan_intensity, roofline->flops / GIGA)},
               2);
    chart_key(&chart, reached_pen, sentence("Reached, %s", figure_si(roofline->flops, "FLOP/s").text).text);
    chart_end(
        &chart,
        sentence("%s. Roofs and rate are measured. Intensity is counted, not measured: the markers are "
                 "for moving each cell in every sweep (left), and once a plan (right). A marker above a "
                 "roof shows that the cells stay closer than that memory.",
                 machine.text)
            .text);
}
