/* The Kiviat diagram and the roofline. */
#include <math.h>

#include "common/formats/quantity.h"
#include "report/page/chart.h"
#include "report/page/figures.h"
#include "report/page/html.h"
#include "report/report_tables.h"

enum { RADIUS = 122 };

/* The first spoke points up, and a topic of TOPIC_COUNT is the first again. */
static ChartPoint on_spoke(Topic topic, double score) {
    const double angle = 2 * M_PI * (int)topic / (int)TOPIC_COUNT;
    return (ChartPoint){CHART_WIDTH / 2.0 + RADIUS * score * sin(angle),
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
    for (size_t k = 0; k < report->scorecard_count; k++)
        measured |= isfinite(report->scorecards[k].scores[topic].value);
    const ChartPoint centre = on_spoke(topic, 0), end = on_spoke(topic, 1);
    buffer_printf(chart->page, "<path class=%s d=\"M%.1f %.1fL%.1f %.1f\"/>", measured ? "axis" : "grid",
                  centre.x, centre.y, end.x, end.y);
    const char *anchor = topic == 0 ? "middle" : end.x > centre.x ? "start" : "end";
    ChartPoint label = on_spoke(topic, 1.08);
    label.y += topic == 0 ? (measured ? 0 : -15) : end.y > centre.y ? 10 : 0;
    chart_label(chart, label, anchor, topic_titles[topic]);
    if (!measured)
        chart_label(chart, (ChartPoint){label.x, label.y + 15}, anchor, "not measured");
}

void draw_kiviat(Buffer *page, const Report *report) {
    Chart chart = chart_begin(page, "Kiviat diagram of the five scores");
    draw_ring(&chart, 1, "ring-good");
    draw_ring(&chart, SCORE_GOOD, "ring-fair");
    draw_ring(&chart, SCORE_FAIR, "ring-poor");
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++)
        draw_spoke(&chart, report, topic);
    for (int k = (int)report->scorecard_count - 1; k >= 0; k--) {
        ChartPoint positions[TOPIC_COUNT + 1];
        for (Topic topic = 0; topic <= TOPIC_COUNT; topic++) {
            const double score = report->scorecards[k].scores[topic % TOPIC_COUNT].value;
            positions[topic] = on_spoke(topic, score > 1 ? 1 : score < 0 ? 0 : score);
        }
        chart_line(&chart, (Pen){.series = k, .line = LINE_SOLID, .marked = true}, positions,
                   COUNT_OF(positions));
    }
    for (int k = 0; (size_t)k < report->scorecard_count; k++)
        chart_key(&chart, (Pen){.series = k, .line = LINE_SOLID, .marked = true},
                  scorecard_name(report, &report->scorecards[k]).text);
    chart_end(&chart,
              "The centre is 0 and the rim is 1. The rings are at 0.6 (fair) and 0.8 (good). A topic that "
              "is not measured leaves a gap.");
}

/* A roofline's chart, whose y axis counts in `unit` FLOP/s. */
typedef struct {
    Chart chart;
    double unit;
} RooflineChart;

/* The positions are intensities and FLOP/s. The legend gives `figure`. */
static void draw_segment(RooflineChart *roofs, Pen pen, ChartPoint from, ChartPoint to, const char *name,
                         Short figure) {
    const ChartPoint positions[] = {chart_place(&roofs->chart, from.x, from.y / roofs->unit),
                                    chart_place(&roofs->chart, to.x, to.y / roofs->unit)};
    chart_line(&roofs->chart, pen, positions, COUNT_OF(positions));
    chart_key(&roofs->chart, pen, sentence("%s, %s", name, figure.text).text);
}

static void draw_slope(RooflineChart *roofs, Pen pen, const char *name, double bandwidth, double peak) {
    const double start = fmax(roofs->chart.x.low, roofs->chart.y.low * roofs->unit / bandwidth);
    draw_segment(roofs, pen, (ChartPoint){start, start * bandwidth}, (ChartPoint){peak / bandwidth, peak},
                 name, quantity_si(bandwidth, "B/s"));
}

static void draw_roofs(Buffer *page, const Scorecard *scorecard) {
    const Roofline *roofline = &scorecard->roofline;
    const Ceilings *roof = &roofline->ceilings;
    const bool on_gpu = scorecard->machine->info->device == DEVICE_CUDA;
    const double peak = roof->flops, reached = roofline->flops;
    const double ridge = peak / fmax(roof->cache_bandwidth, roof->bandwidth);
    const double left = fmin(fmin(ridge, roofline->sweep_intensity), roofline->plan_intensity) / 2;
    const double right = fmax(fmax(peak / roof->bandwidth, roofline->plan_intensity), 1) * 2;
    RooflineChart roofs = {.chart = chart_begin(page, "Roofline of one worker"), .unit = on_gpu ? 1e12 : 1e9};
    chart_axes(&roofs.chart, axis_logarithmic(left, right, 10, "Arithmetic intensity (FLOP/byte)"),
               axis_logarithmic(fmin(reached, peak / 10) / roofs.unit / 1.2,
                                fmax(reached, peak) / roofs.unit * 1.2, 10,
                                on_gpu ? "TFLOP/s, one GPU" : "GFLOP/s, one core"));
    draw_segment(&roofs, (Pen){.series = -1, .line = LINE_SOLID},
                 (ChartPoint){fmax(ridge, roofs.chart.x.low), peak}, (ChartPoint){roofs.chart.x.high, peak},
                 "Peak", quantity_si(peak, "FLOP/s"));
    draw_slope(&roofs, (Pen){.series = 2, .line = LINE_SOLID}, on_gpu ? "Shared memory" : "L2 cache",
               roof->cache_bandwidth, peak);
    draw_slope(&roofs, (Pen){.series = 1, .line = LINE_DASHED}, "Memory", roof->bandwidth, peak);
    draw_segment(&roofs, (Pen){.series = 0, .line = LINE_DOTTED, .marked = true},
                 (ChartPoint){roofline->sweep_intensity, reached},
                 (ChartPoint){roofline->plan_intensity, reached}, "Reached", quantity_si(reached, "FLOP/s"));
    const Sentence caption =
        sentence("%s. Roofs and rate are measured. Intensity is counted: the markers are for moving each "
                 "cell in every sweep (left), and once per plan (right). A marker above a roof shows that "
                 "the cells stay closer than that memory.",
                 machine_name(scorecard->machine).text);
    chart_end(&roofs.chart, caption.text);
}

void draw_roofline(Buffer *page, const Report *report, const Scorecard *scorecard) {
    const Roofline *roofline = &scorecard->roofline;
    if (isfinite(roofline->ceilings.flops + roofline->flops + roofline->plan_intensity)) {
        draw_roofs(page, scorecard);
        return;
    }
    const Sentence subject = report->study->machine_count > 1
                                 ? sentence("Roofline of %s", machine_name(scorecard->machine).text)
                                 : sentence("Roofline");
    const char *reason = isnan(roofline->ceilings.flops)
                             ? "'heatfarm scale' and 'heatfarm run --measure-ceilings' record the ceilings."
                             : "The run did no sweeps.";
    html_element(page, "p class=absent", sentence("%s: not measured. %s", subject.text, reason).text);
}
