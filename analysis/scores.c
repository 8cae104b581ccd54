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
    for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++) {
        const WorkerInfo *info = &trace->worker->info;
        if (!(info->ceilings.flops > 0) || !workers_alike(info, kind) ||
            (host && strcmp(info->host, host) != 0))
            continue;
        sum.flops += info->ceilings.flops;
        sum.cache_bandwidth += info->ceilings.cache_bandwidth;
        sum.bandwidth += info->ceilings.bandwidth;
        count++;
    }
    return (Ceilings){.flops = positive_or_nan(sum.flops / count),
                      .cache_bandwidth = positive_or_nan(sum.cache_bandwidth / count),
                      .bandwidth = positive_or_nan(sum.bandwidth / count)};
}

Roofline roofline_measure(const Study *study, const Trial *trial, Device device) {
    const WorkerInfo *kind = NULL;
    double updates = 0, cells = 0, solving = 0;
    for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++) {
        kind = !kind && trace->worker->info.device == device ? &trace->worker->info : kind;
        if (kind && workers_alike(&trace->worker->info, kind)) {
            updates += trace->updates;
            cells += trace->cells;
            solving += trace->solving;
        }
    }
    Roofline roofline = {
        .ceilings = kind ? mean_ceilings(trial, kind, NULL)
                         : (Ceilings){.flops = NAN, .cache_bandwidth = NAN, .bandwidth = NAN},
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
        return (Score){.value = NAN, .basis = sentence("No CPU core did any sweeps.")};
    const Short reached = quantity_si(cpu.flops, "FLOP/s");
    if (isnan(cpu.ceilings.flops))
        return (Score){.value = NAN,
                       .basis = sentence("A core did %s; --measure-ceilings finds its peak.", reached.text)};
    return (Score){.value = cpu.flops / cpu.ceilings.flops,
                   .basis = sentence("A core did %s of its measured %s.", reached.text,
                                     quantity_si(cpu.ceilings.flops, "FLOP/s").text)};
}

/* The point with the most workers among those on `hosts` hosts or fewer, or NULL. */
static const ScalingPoint *largest_within(const Series *series, int hosts) {
    const ScalingPoint *largest =
        series->count && series->reference->trial->hosts <= hosts ? series->reference : NULL;
    for (const ScalingPoint *point = series->points; point < series->points + series->count; point++)
        largest = point->trial->hosts <= hosts ? point : largest;
    return largest;
}

static Score intra_node_score(const Series *series) {
    const ScalingPoint *base = series->reference, *top = largest_within(series, 1);
    if (!top || top == base || base->trial->hosts > 1)
        return (Score){.value = NAN, .basis = sentence("It needs two worker counts on one node.")};
    return (Score){
        .value = point_efficiency(top, base),
        .basis = sentence("Efficiency from %d to %d workers on one node.", base->workers, top->workers)};
}

static Score inter_node_score(const Series *series) {
    const ScalingPoint *top = series_top(series);
    const ScalingPoint *base = top ? largest_within(series, series->reference->trial->hosts) : NULL;
    if (!base || top == base)
        return (Score){.value = NAN, .basis = sentence("It needs runs on two numbers of nodes.")};
    return (Score){.value = point_efficiency(top, base),
                   .basis = sentence("Efficiency from %d to %d nodes (%d to %d workers).", base->trial->hosts,
                                     top->trial->hosts, base->workers, top->workers)};
}

static Score gpu_score(const Study *study, const Trial *trial) {
    double solving = 0, gpus = 0;
    for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++) {
        if (trace->worker->info.device == DEVICE_CUDA) {
            solving += trace->solving;
            gpus++;
        }
    }
    if (gpus == 0)
        return (Score){.value = NAN, .basis = sentence("No GPU took part.")};
    const Roofline gpu = roofline_measure(study, trial, DEVICE_CUDA);
    Sentence rate = {""};
    if (isfinite(gpu.flops / gpu.ceilings.flops))
        rate =
            sentence(", at %s of its measured peak", quantity_percent(gpu.flops / gpu.ceilings.flops).text);
    return (Score){.value = solving / gpus / trial->run->seconds,
                   .basis = sentence("A GPU had work for %s of %s%s.", quantity_seconds(solving / gpus).text,
                                     quantity_seconds(trial->run->seconds).text, rate.text)};
}

static Score io_score(const ScalingPoint *top) {
    return (Score){.value = 1 - top->loading / top->busy,
                   .basis = sentence("Loading took %s of the busy time on %d worker%s.",
                                     quantity_percent(top->loading / top->busy).text, top->workers,
                                     text_plural((size_t)top->workers))};
}

static void add_scorecard(const Study *study, const Machine *machine, const ScalingPoint *top,
                          Buffer *scorecards) {
    const Series *series = &machine->series[top->trial->schedule];
    const Trial *fewest = series->count ? series->reference->trial : top->trial;
    const Scorecard scorecard = {
        .machine = machine,
        .series = series,
        .top = top,
        .scores = {[TOPIC_CORE] = core_score(roofline_measure(study, fewest, DEVICE_CPU)),
                   [TOPIC_INTRA_NODE] = intra_node_score(series),
                   [TOPIC_INTER_NODE] = inter_node_score(series),
                   [TOPIC_GPU] = gpu_score(study, top->trial),
                   [TOPIC_IO] = io_score(top)},
        .roofline = roofline_measure(study, fewest, machine->info->device),
    };
    buffer_append(scorecards, &scorecard, sizeof scorecard);
}

void scorecards_make(const Study *study, Buffer *scorecards) {
    for (const Machine *machine = study->machines; machine < study->machines + study->machine_count;
         machine++) {
        add_scorecard(study, machine, &machine->focus, scorecards);
        const ScalingPoint *other = series_top(&machine->series[1 - machine->focus.trial->schedule]);
        if (other)
            add_scorecard(study, machine, other, scorecards);
    }
}

bool scorecard_is_focus(const Scorecard *scorecard) {
    return scorecard->top == &scorecard->machine->focus;
}
