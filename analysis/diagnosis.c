#include "analysis/diagnosis.h"

#include <math.h>

#include "analysis/figure.h"
#include "analysis/study_print.h"

/* With fewer buildings a worker than this, the idle time at the end of a dynamic run shows. */
enum { ENOUGH_BUILDINGS = 10 };

Sentence run_name(const Study *study, const Machine *machine, const Point *point) {
    const Sentence name = sentence("the %s run on %d worker%s", schedule_names[point->trial->schedule],
                                   point->workers, text_plural((size_t)point->workers));
    return study->machine_count > 1 ? sentence("%s (%s)", name.text, machine_name(machine).text) : name;
}

static const Row *last_row(const Trial *trial) {
    const Row *last = trial->rows[0];
    for (size_t k = 1; k < trial->row_count; k++)
        last = trial->rows[k]->finished > last->finished ? trial->rows[k] : last;
    return last;
}

static Sentence imbalance_advice(const Point *point) {
    const Trial *trial = point->trial;
    const size_t workers = (size_t)point->workers;
    if (trial->row_count < workers)
        return sentence("There are only %zu building%s, so ask for no more workers than that.",
                        trial->row_count, text_plural(trial->row_count));
    if (trial->schedule == SCHEDULE_STATIC)
        return sentence("Use --schedule dynamic, which gives the next building to whichever worker is free.");
    const Row *last = last_row(trial);
    const Sentence tail = sentence("The last building, %s, took %s of the run's %s.", last->id,
                                   figure_seconds(last->finished - last->started).text,
                                   figure_seconds(trial->run->seconds).text);
    if (trial->row_count < ENOUGH_BUILDINGS * workers)
        return sentence(
            "%s Use more buildings or fewer workers: %s buildings a worker are too few to even out.",
            tail.text, figure_fixed((double)trial->row_count / point->workers, 1).text);
    return sentence("%s Put long buildings first in the ID list, and look in the timeline for a worker that "
                    "stalled.",
                    tail.text);
}

static void explain_imbalance(const Point *point, Finding *finding) {
    finding->evidence =
        sentence("The busiest worker had %s of work and the average one %s: a load balance of %s.",
                 figure_seconds(point->busiest).text, figure_seconds(point->busy / point->workers).text,
                 figure_fixed(point->load_balance, 2).text);
    finding->advice = imbalance_advice(point);
}

static void explain_master(const Point *point, Finding *finding) {
    const double each = point->busy / (double)point->trial->row_count;
    finding->evidence =
        sentence("Even the busiest worker waited for work for %s of the run's %s: a communication "
                 "efficiency of %s. The average building took %s.",
                 figure_seconds(point->seconds - point->busiest).text, figure_seconds(point->seconds).text,
                 figure_fixed(point->communication_efficiency, 2).text, figure_seconds(each).text);
    finding->advice =
        sentence("%s, and start no more workers than there are cores.",
                 point->workers > 1 ? "Give the master a core of its own with --dedicated-master"
                                    : "Give the job a second core for the master");
}

static void explain_disk(const Series *series, const Point *point, Finding *finding) {
    const bool on_gpu = point->trial->lanes->worker->info.device == DEVICE_CUDA;
    const Point *base = series->reference;
    Sentence growth = {""};
    if (point->trial->whole && base->workers < point->workers && base->loading > 0 &&
        point->loading > 1.5 * base->loading)
        growth = sentence(" The same plans load %s times slower than on %d worker%s.",
                          figure_fixed(point->loading / base->loading, 1).text, base->workers,
                          text_plural((size_t)base->workers));
    finding->evidence =
        sentence("%s took %s of the workers' busy time: %s of %s.%s",
                 on_gpu ? "Waiting for plans to load" : "Loading plans",
                 figure_percent(point->loading / point->busy).text, figure_seconds(point->loading).text,
                 figure_seconds(point->busy).text, growth.text);
    finding->advice = sentence("%s the plans on node-local scratch or a faster file system.",
                               on_gpu ? "Give each GPU more loaders with --threads, and put" : "Put");
}

static void explain_cores(const Series *series, const Point *point, Finding *finding) {
    const Point *base = series->reference;
    const double serial = 1 - series->parallel_fraction;
    Sentence amdahl = {""};
    if (serial > 0.005 && serial < 1)
        amdahl =
            sentence(" Amdahl's fit books all losses as a serial fraction of %s, but this one is not serial "
                     "work.",
                     figure_percent(serial).text);
    finding->evidence = sentence("The same buildings took %s times as long to solve as on %d worker%s: a "
                                 "computation scaling of %s.%s",
                                 figure_fixed(1 / point->solve_scaling, 2).text, base->workers,
                                 text_plural((size_t)base->workers),
                                 figure_fixed(point->computation_scaling, 2).text, amdahl.text);
    finding->advice =
        point->trial->lanes->worker->info.device == DEVICE_CUDA
            ? sentence("Give each card more buildings and a node's cores to feed it, and share no card.")
            : sentence(
                  "The usual causes are more workers than physical cores, other jobs on the node, a lower "
                  "clock under load and a shared cache. Bind one worker to each physical core, and ask for "
                  "whole nodes.");
}

static void explain_none(const Point *point, Finding *finding) {
    const Settings *settings = &point->trial->results->settings;
    const Sentence solving =
        sentence("%s of the run",
                 figure_percent((point->busy - point->loading) / (point->workers * point->seconds)).text);
    if (point->workers == 1)
        finding->evidence = sentence("The worker solved for %s.", solving.text);
    else if (isnan(point->solve_scaling))
        finding->evidence =
            sentence("The workers solved for %s. Whether they solve as fast as one alone is not "
                     "measured: that needs the same work on fewer.",
                     solving.text);
    else
        finding->evidence = sentence("The workers solved for %s, and the global efficiency is %s.",
                                     solving.text, figure_fixed(point->global_efficiency, 2).text);
    finding->advice = sentence(
        "To finish sooner, add workers%s.",
        settings->method == METHOD_JACOBI && settings->stop == STOP_CHANGE ? ", or try --method leap" : "");
}

static Sentence headline(const Point *point, Factor factor, const char *run) {
    static const char *const subjects[FACTOR_COUNT] = {"Load imbalance", "Waiting for the master",
                                                       "Loading from disk"};
    const bool worst = factor == point_limit(point);
    if (factor == FACTOR_NONE)
        return sentence("Nothing much holds back %s.", run);
    if (factor == FACTOR_CORES)
        return sentence("The %s slow each other, which %s %s.",
                        point->trial->lanes->worker->info.device == DEVICE_CUDA ? "GPUs" : "cores",
                        worst ? "limits" : "also costs time in", run);
    return sentence("%s %s %s.", subjects[factor], worst ? "limits" : "also costs time in", run);
}

Finding diagnose(const Study *study, const Machine *machine, const Point *point, Factor factor) {
    const Series *series = &machine->series[point->trial->schedule];
    Finding finding = {factor_names[factor], point,
                       headline(point, factor, run_name(study, machine, point).text)};
    if (factor == FACTOR_IMBALANCE)
        explain_imbalance(point, &finding);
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
