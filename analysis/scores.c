#include "analysis/scores.h"

#include <math.h>
#include <string.h>

#include "common/formats/quantity.h"

/* A cell is read once and written once. */
enum { BYTES_PER_CELL = 2 * sizeof(double) };

const char *const topic_titles[TOPIC_COUNT] = {"Core", "Intra-node", "Inter-node", "GPU", "I/O"};
const char *const topic_keys[TOPIC_COUNT] = {"core", "intra_node", "inter_node", "gpu", "io"};

const char *score_grade(double value) {
    const double shown = round(value * 100) / 100;
    return !isfinite(value) ? NULL : shown >= SCORE_GOOD ? "good" : shown >= SCORE_FAIR ? "fair" : "poor";
}

static double positive_or_nan(double value) {
    return value > 0 && isfinite(value) ? value : NAN;
}

/* The mean over the workers like `kind` that have any. A NULL `host` is any host. */
static Ceilings mean_ceilings(const Trial *trial, const WorkerInfo *kind, const char *host) {
    Ceilings sum = {0};
    double count = 0;
    for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++) {
        const WorkerInfo *info = &lane->worker->info;
        if (!(info->ceilings.flops > 0) || !workers_alike(info, kind) ||
            (host && strcmp(info->host, host) != 0))
            continue;
        sum.flops += info->ceilings.flops;
        sum.cache_bandwidth += info->ceilings.cache_bandwidth;
        sum.bandwidth += info->ceilings.bandwidth;
        count++;
    }
    return (Ceilings){positive_or_nan(sum.flops / count), positive_or_nan(sum.cache_bandwidth / count),
                      positive_or_nan(sum.bandwidth / count)};
}

Roofline roofline_measure(const Study *study, const Trial *trial, Device device) {
    const WorkerInfo *kind = NULL;
    double updates = 0, cells = 0, solving = 0;
    for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++) {
        kind = !kind && lane->worker->info.device == device ? &lane->worker->info : kind;
        if (kind && workers_alike(&lane->worker->info, kind)) {
            updates += lane->updates;
            cells += lane->cells;
            solving += lane->solving;
        }
    }
    Roofline roofline = {
        .ceilings = kind ? mean_ceilings(trial, kind, NULL) : (Ceilings){NAN, NAN, NAN},
        .flops = positive_or_nan(FLOPS_PER_UPDATE * updates / solving),
        .sweep_intensity = (double)FLOPS_PER_UPDATE / BYTES_PER_CELL,
        .plan_intensity = positive_or_nan(FLOPS_PER_UPDATE * updates / (BYTES_PER_CELL * cells)),
    };
    for (size_t k = 0; kind && k < study->trial_count && isnan(roofline.ceilings.flops); k++)
        roofline.ceilings = mean_ceilings(&study->trials[k], kind, kind->host);
    return roofline;
}

static Score core_score(Roofline cpu) {
    if (isnan(cpu.flops))
        return (Score){NAN, sentence("No CPU core did any sweeps.")};
    const Short reached = quantity_si(cpu.flops, "FLOP/s");
    if (isnan(cpu.ceilings.flops))
        return (Score){NAN, sentence("A core did %s; --measure-ceilings finds its peak.", reached.text)};
    return (Score){cpu.flops / cpu.ceilings.flops, sentence("A core did %s of its measured %s.", reached.text,
                                                            quantity_si(cpu.ceilings.flops, "FLOP/s").text)};
}

/* The point with the most workers among those on `hosts` hosts or fewer, or NULL. */
static const Point *largest_within(const Series *series, int hosts) {
    const Point *largest =
        series->count && series->reference->trial->hosts <= hosts ? series->reference : NULL;
    for (const Point *point = series->points; point < series->points + series->count; point++)
        largest = point->trial->hosts <= hosts ? point : largest;
    return largest;
}

static Score intra_node_score(const Series *series) {
    const Point *base = series->reference, *top = largest_within(series, 1);
    if (!top || top == base || base->trial->hosts > 1)
        return (Score){NAN, sentence("It needs two worker counts on one node.")};
    return (Score){point_efficiency(top, base),
                   sentence("Efficiency from %d to %d workers on one node.", base->workers, top->workers)};
}

static Score inter_node_score(const Series *series) {
    const Point *top = series_top(series);
    const Point *base = top ? largest_within(series, series->reference->trial->hosts) : NULL;
    if (!base || top == base)
        return (Score){NAN, sentence("It needs runs on two numbers of nodes.")};
    return (Score){point_efficiency(top, base),
                   sentence("Efficiency from %d to %d nodes (%d to %d workers).", base->trial->hosts,
                            top->trial->hosts, base->workers, top->workers)};
}

static Score gpu_score(const Study *study, const Trial *trial) {
    double solving = 0, cards = 0;
    for (const Lane *lane = trial->lanes; lane < trial->lanes + trial->workers; lane++) {
        if (lane->worker->info.device == DEVICE_CUDA) {
            solving += lane->solving;
            cards++;
        }
    }
    if (cards == 0)
        return (Score){NAN, sentence("No GPU took part.")};
    const Roofline gpu = roofline_measure(study, trial, DEVICE_CUDA);
    Sentence rate = {""};
    if (isfinite(gpu.flops / gpu.ceilings.flops))
        rate =
            sentence(", at %s of its measured peak", quantity_percent(gpu.flops / gpu.ceilings.flops).text);
    return (Score){solving / cards / trial->run->seconds,
                   sentence("A card had work for %s of %s%s.", quantity_seconds(solving / cards).text,
                            quantity_seconds(trial->run->seconds).text, rate.text)};
}

static Score io_score(const Point *top) {
    return (Score){1 - top->loading / top->busy, sentence("Loading took %s of the busy time on %d worker%s.",
                                                          quantity_percent(top->loading / top->busy).text,
                                                          top->workers, text_plural((size_t)top->workers))};
}

static void add_scorecard(const Study *study, const Machine *machine, const Point *top, Buffer *scorecards) {
    const Series *series = &machine->series[top->trial->schedule];
    const Trial *fewest = series->count ? series->reference->trial : top->trial;
    const Scorecard card = {
        machine,
        series,
        top,
        {core_score(roofline_measure(study, fewest, DEVICE_CPU)), intra_node_score(series),
         inter_node_score(series), gpu_score(study, top->trial), io_score(top)},
        roofline_measure(study, fewest, machine->info->device),
    };
    buffer_append(scorecards, &card, sizeof card);
}

void scorecards_make(const Study *study, Buffer *scorecards) {
    for (const Machine *machine = study->machines; machine < study->machines + study->machine_count;
         machine++) {
        add_scorecard(study, machine, &machine->focus, scorecards);
        const Point *other = series_top(&machine->series[1 - machine->focus.trial->schedule]);
        if (other)
            add_scorecard(study, machine, other, scorecards);
    }
}
