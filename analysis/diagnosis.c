#include "analysis/diagnosis.h"

#include <math.h>

#include "common/formats/quantity.h"

/* With fewer buildings per worker than this, the idle time at the end of a dynamic run shows. */
enum { ENOUGH_BUILDINGS = 10 };

static bool on_gpu(const ScalingPoint *point) {
    return point->trial->traces->worker->info.device == DEVICE_CUDA;
}

static const Row *last_row(const Trial *trial) {
    const Row *last = trial->rows[0];
    for (size_t k = 1; k < trial->row_count; k++)
        last = trial->rows[k]->finished > last->finished ? trial->rows[k] : last;
    return last;
}

static Sentence imbalance_advice(const Machine *machine, const ScalingPoint *point) {
    const Trial *trial = point->trial;
    const size_t workers = (size_t)point->workers;
    if (trial->row_count < workers)
        return sentence("There are only %zu building%s, so ask for no more workers than that.",
                        trial->row_count, text_plural(trial->row_count));
    /* Do not send the user to a schedule that was tried, and did no better. */
    const ScalingPoint *dynamic = series_at(&machine->series[SCHEDULE_DYNAMIC], point->workers);
    if (trial->schedule == SCHEDULE_STATIC && (!dynamic || dynamic->load_balance > point->load_balance))
        return sentence("Use --schedule dynamic, which gives the next building to whichever worker is free.");
    const Row *last = last_row(trial);
    const Sentence tail = sentence("The last building, %s, took %s of the run's %s.", last->id,
                                   quantity_seconds(last->finished - last->started).text,
                                   quantity_seconds(trial->run->seconds).text);
    if (trial->row_count < ENOUGH_BUILDINGS * workers)
        return sentence(
            "%s Use more buildings or fewer workers: %s buildings per worker are too few to even out.",
            tail.text, quantity_fixed((double)trial->row_count / point->workers, 1).text);
    return sentence("%s Put long buildings first in the ID list, and look in the timeline for a worker that "
                    "stalled.",
                    tail.text);
}

static void explain_imbalance(const Machine *machine, const ScalingPoint *point, Finding *finding) {
    finding->evidence =
        sentence("The busiest worker had %s of work and the average one %s: a load balance of %s.",
                 quantity_seconds(point->busiest).text, quantity_seconds(point->busy / point->workers).text,
                 quantity_fixed(point->load_balance, 2).text);
    finding->advice = imbalance_advice(machine, point);
}

/* The longest that the busiest worker went without work. */
static Interval longest_pause(const Trial *trial) {
    const WorkerTrace *trace = trial->traces;
    for (const WorkerTrace *other = trace; other < trial->traces + trial->workers; other++)
        trace = other->worker->busy_seconds > trace->worker->busy_seconds ? other : trace;
    Interval longest = {0};
    for (size_t k = 0; k <= trace->period_count; k++) {
        const Interval pause = {.from = k > 0 ? trace->periods[k - 1].when.to : 0,
                                .to = k < trace->period_count ? trace->periods[k].when.from
                                                              : trial->run->seconds};
        longest = pause.to - pause.from > longest.to - longest.from ? pause : longest;
    }
    return longest;
}

static void explain_master(const ScalingPoint *point, Finding *finding) {
    const double each = point->busy / (double)point->trial->row_count;
    finding->evidence = sentence(
        "Even the busiest worker waited for work for %s of the run's %s: a communication "
        "efficiency of %s. The average building took %s.",
        quantity_seconds(point->seconds - point->busiest).text, quantity_seconds(point->seconds).text,
        quantity_fixed(point->communication_efficiency, 2).text, quantity_seconds(each).text);
    const Interval pause = longest_pause(point->trial);
    if (pause.to - pause.from > 0.75 * (point->seconds - point->busiest))
        finding->advice =
            sentence("Most of that was one pause, from %s to %s. Look in the job's log for a worker "
                     "that was lost or late, or a job that was suspended.",
                     quantity_seconds(pause.from).text, quantity_seconds(pause.to).text);
    else if (point->trial->run->ranks > 1)
        finding->advice =
            sentence("Give the master a core of its own with --dedicated-master, and start no more "
                     "workers than there are cores.");
    else
        finding->advice = sentence("Leave the master a core: ask for one more, or lower --threads by one.");
}

static void explain_disk(const Series *series, const ScalingPoint *point, Finding *finding) {
    const ScalingPoint *base = series->reference;
    Sentence growth = {""};
    if (point->trial->whole && base->workers < point->workers && base->loading > 0 &&
        point->loading > 1.5 * base->loading)
        growth = sentence(" The same plans load %s times slower than on %d worker%s.",
                          quantity_fixed(point->loading / base->loading, 1).text, base->workers,
                          text_plural((size_t)base->workers));
    finding->evidence =
        sentence("%s took %s of the workers' busy time: %s of %s.%s",
                 on_gpu(point) ? "Waiting for plans to load" : "Loading plans",
                 quantity_percent(point->loading / point->busy).text, quantity_seconds(point->loading).text,
                 quantity_seconds(point->busy).text, growth.text);
    finding->advice = sentence(
        "%s the plans into one file with 'heatfarm pack', or on node-local scratch or a faster file system.",
        on_gpu(point) ? "Give each GPU more loaders with --threads, and put" : "Put");
}

static void explain_cores(const Series *series, const ScalingPoint *point, Finding *finding) {
    const ScalingPoint *base = series->reference;
    const double serial = 1 - series->parallel_fraction;
    Sentence amdahl = {""};
    if (serial > 0.02 && serial < 1)
        amdahl = sentence(" Amdahl's fit puts every loss down to a serial fraction of %s, but this loss is "
                          "not serial work.",
                          quantity_percent(serial).text);
    finding->evidence = sentence("The same buildings took %s times as long to solve as on %d worker%s: a "
                                 "computation scaling of %s.%s",
                                 quantity_fixed(1 / point->solve_scaling, 2).text, base->workers,
                                 text_plural((size_t)base->workers),
                                 quantity_fixed(point->computation_scaling, 2).text, amdahl.text);
    finding->advice =
        on_gpu(point)
            ? sentence("Give each GPU more buildings and a node's cores to feed it, and share no GPU.")
            : sentence(
                  "The usual causes are more workers than physical cores, other jobs on the node, a lower "
                  "clock under load and a shared cache. Bind one worker to each physical core, and ask for "
                  "whole nodes.");
}

static void explain_none(const ScalingPoint *point, Finding *finding) {
    const Settings *settings = &point->trial->results->settings;
    const Sentence solving =
        sentence("%s of the run",
                 quantity_percent((point->busy - point->loading) / (point->workers * point->seconds)).text);
    if (point->workers == 1)
        finding->evidence = sentence("The worker solved for %s.", solving.text);
    else if (isnan(point->solve_scaling))
        finding->evidence =
            sentence("The workers solved for %s. Whether they solve as fast as one alone is not "
                     "measured: that needs the same work on fewer.",
                     solving.text);
    else
        finding->evidence = sentence("The workers solved for %s, and the global efficiency is %s.",
                                     solving.text, quantity_fixed(point->global_efficiency, 2).text);
    const bool could_leap =
        settings->method == METHOD_JACOBI && settings->stop == STOP_CHANGE && !on_gpu(point);
    finding->advice = sentence("To finish sooner, add %s%s.", on_gpu(point) ? "GPUs" : "workers",
                               could_leap ? ", or try --method leap" : "");
}

static Sentence headline(const ScalingPoint *point, Factor factor, const char *run) {
    static const char *const subjects[FACTOR_COUNT] = {
        [FACTOR_IMBALANCE] = "Load imbalance",
        [FACTOR_MASTER] = "Waiting for the master",
        [FACTOR_DISK] = "Loading from disk",
    };
    const bool worst = factor == point_limit(point);
    if (factor == FACTOR_NONE)
        return sentence("Nothing much holds back %s.", run);
    if (factor == FACTOR_CORES)
        return sentence("The %s slow each other, which %s %s.", on_gpu(point) ? "GPUs" : "cores",
                        worst ? "limits" : "also holds back", run);
    return sentence("%s %s %s.", subjects[factor], worst ? "limits" : "also holds back", run);
}

Finding diagnose(const Study *study, const Machine *machine, const ScalingPoint *point, Factor factor) {
    const Series *series = &machine->series[point->trial->schedule];
    Finding finding = {.kind = factor_names[factor],
                       .point = point,
                       .headline = headline(point, factor, study_run_name(study, machine, point).text)};
    if (factor == FACTOR_IMBALANCE)
        explain_imbalance(machine, point, &finding);
    else if (factor == FACTOR_MASTER)
        explain_master(point, &finding);
    else if (factor == FACTOR_DISK)
        explain_disk(series, point, &finding);
    else if (factor == FACTOR_CORES)
        explain_cores(series, point, &finding);
    else
        explain_none(point, &finding);
    return finding;
}
