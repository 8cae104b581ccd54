#include "analysis/findings.h"

#include <math.h>
#include <string.h>

#include "analysis/scores.h"
#include "common/formats/quantity.h"

/* A process that spends more than this share of its time before or after the run is worth a finding. */
#define OVERHEAD_SHARE 0.2
/* So is a worker that solves at less than this share of the others' rate, over enough buildings that the
 * shapes of their rooms cannot explain it. */
#define SLOW_SHARE 0.7
enum { SLOW_BUILDINGS = 10 };
/* Times closer than this are a tie, even if their repeats happen not to overlap. */
#define TIE_RATIO 1.03

typedef struct {
    const Study *study;
    const Machine *machine;
    Buffer *findings;
} FindingContext;

/* Advice is given once. */
static void add(const FindingContext *context, Finding finding) {
    const Finding *earlier = (const Finding *)(void *)context->findings->data;
    for (size_t k = 0; k < context->findings->size / sizeof finding; k++)
        if (strcmp(earlier[k].advice.text, finding.advice.text) == 0)
            finding.advice = (Sentence){""};
    buffer_append(context->findings, &finding, sizeof finding);
}

/* Reports the harmful factors that are not in `reported`, and returns that set with them added. */
static unsigned find_factors(const FindingContext *context, const ScalingPoint *point, unsigned reported) {
    for (Factor factor; (factor = point_lowest_factor(point, reported)) != FACTOR_NONE;
         reported |= 1U << factor)
        add(context, diagnose(context->study, context->machine, point, factor));
    return reported;
}

/* " on AMD EPYC 9554, avx512", if the study has several machines. */
static Sentence on_machine(const FindingContext *context) {
    return context->study->machine_count > 1 ? sentence(" on %s", machine_name(context->machine).text)
                                             : (Sentence){""};
}

static void find_slow_worker(const FindingContext *context, const ScalingPoint *point) {
    const Trial *trial = point->trial;
    const WorkerTrace *slowest = NULL;
    double updates = 0, solving = 0;
    for (const WorkerTrace *trace = trial->traces; trace < trial->traces + trial->workers; trace++) {
        updates += trace->updates;
        solving += trace->solving;
        if (trace->row_count >= SLOW_BUILDINGS && trace->updates > 0 &&
            (!slowest || trace->updates / trace->solving < slowest->updates / slowest->solving))
            slowest = trace;
    }
    if (!slowest || trial->mixed || trial->workers < 2)
        return;
    const double own = slowest->updates / slowest->solving;
    const double others = (updates - slowest->updates) / (solving - slowest->solving);
    if (!(own < SLOW_SHARE * others))
        return;
    add(context, (Finding){.kind = "slow_worker",
                           .point = point,
                           .headline = sentence("One worker is slow in %s.",
                                                study_run_name(context->study, context->machine, point).text),
                           .evidence = sentence("Worker %td (rank %d on %s) did %s, and the others %s each.",
                                                slowest - trial->traces, slowest->worker->info.rank,
                                                slowest->worker->info.host,
                                                quantity_si(FLOPS_PER_UPDATE * own, "FLOP/s").text,
                                                quantity_si(FLOPS_PER_UPDATE * others, "FLOP/s").text),
                           .advice = sentence("Check its binding, and what else runs on that host.")});
}

static void find_better_schedule(const FindingContext *context) {
    const ScalingPoint *dynamic_run = NULL, *static_run = NULL;
    const Series *series = &context->machine->series[SCHEDULE_DYNAMIC];
    for (const ScalingPoint *point = series->points; point < series->points + series->count; point++) {
        const ScalingPoint *other = series_at(&context->machine->series[SCHEDULE_STATIC], point->workers);
        if (other && point->workers > 1) {
            dynamic_run = point;
            static_run = other;
        }
    }
    if (!dynamic_run)
        return;
    const ScalingPoint *fast = dynamic_run->seconds <= static_run->seconds ? dynamic_run : static_run;
    const ScalingPoint *slow = fast == dynamic_run ? static_run : dynamic_run;
    const double ratio = slow->seconds / fast->seconds;
    Finding finding = {.kind = "schedules", .point = fast};
    if (ratio < TIE_RATIO || fast->slowest >= slow->fastest)
        finding.headline = sentence("Neither schedule is clearly faster with %d workers%s.", fast->workers,
                                    on_machine(context).text);
    else
        finding.headline =
            sentence("The %s schedule is %s times as fast as the %s with %d workers%s.",
                     schedule_names[fast->trial->schedule], quantity_fixed(ratio, 2).text,
                     schedule_names[slow->trial->schedule], fast->workers, on_machine(context).text);
    finding.evidence =
        sentence("Dynamic took %s and static %s%s.", quantity_seconds(dynamic_run->seconds).text,
                 quantity_seconds(static_run->seconds).text,
                 fast->slowest >= slow->fastest       ? ", and their repeats overlap"
                 : fast->repeats + slow->repeats == 2 ? ", in one run each"
                                                      : "");
    add(context, finding);
}

static Sentence describe_scaling(int good, int fair, int fewest, int most) {
    if (good == most)
        return sentence("keeps 80%% efficiency on all %d workers", good);
    if (good > fewest)
        return sentence("keeps 80%% efficiency up to %d workers, and 60%% up to %d", good, fair);
    if (fair > fewest)
        return sentence("keeps 60%% efficiency up to %d workers, but 80%% only on %d", fair, fewest);
    return sentence("is below 60%% efficiency on more than %d worker%s", fewest, text_plural((size_t)fewest));
}

static void find_scaling_limit(const FindingContext *context, const ScalingPoint *top) {
    const Series *series = &context->machine->series[top->trial->schedule];
    const int good = series_most_workers(series, SCORE_GOOD), fair = series_most_workers(series, SCORE_FAIR);
    if (good == 0)
        return;
    const ScalingPoint *base = series->reference;
    const Sentence scaling = describe_scaling(good, fair, base->workers, top->workers);
    Finding finding = {.kind = "scaling",
                       .point = top,
                       .headline = sentence("The %s schedule%s %s.", schedule_names[series->schedule],
                                            on_machine(context).text, scaling.text),
                       .evidence =
                           sentence("%d workers are %s times as fast as %d: an efficiency of %s.",
                                    top->workers, quantity_fixed(base->seconds / top->seconds, 2).text,
                                    base->workers, quantity_percent(point_efficiency(top, base)).text)};
    if (good < top->workers)
        finding.advice =
            sentence("If core hours count for more than waiting time, give this much work %d worker%s.", good,
                     text_plural((size_t)good));
    add(context, finding);
}

static void find_overhead(const FindingContext *context, const ScalingPoint *point) {
    const Run *run = point->trial->run;
    const double finishing = trial_finishing(point->trial);
    const double share = (run->startup_seconds + finishing) / run->process_seconds;
    if (share > OVERHEAD_SHARE)
        add(context,
            (Finding){
                .kind = "startup",
                .point = point,
                .headline = sentence("Starting and finishing take %s of %s.", quantity_percent(share).text,
                                     study_run_name(context->study, context->machine, point).text),
                .evidence = sentence("Start-up took %s, solving %s and finishing %s.",
                                     quantity_seconds(run->startup_seconds).text,
                                     quantity_seconds(run->seconds).text, quantity_seconds(finishing).text),
                .advice = sentence("More workers will not shorten these. Give each job more buildings.")});
}

static void find_on_machine(const FindingContext *context) {
    const ScalingPoint *focus = &context->machine->focus;
    if (point_limit(focus) == FACTOR_NONE)
        add(context, diagnose(context->study, context->machine, focus, FACTOR_NONE));
    const unsigned reported = find_factors(context, focus, 0);
    /* Of the other schedule, always say what limits it, but repeat no lesser cause. */
    const ScalingPoint *other = series_top(&context->machine->series[1 - focus->trial->schedule]);
    if (other && other->workers > 1)
        find_factors(context, other, reported & ~(1U << point_limit(other)));
    find_slow_worker(context, focus);
    find_better_schedule(context);
    find_scaling_limit(context, focus);
    find_overhead(context, focus);
}

static void find_fastest_machine(const Study *study, Buffer *findings) {
    const Machine *fastest = NULL, *slowest = NULL;
    for (const Machine *machine = study->machines; machine < study->machines + study->machine_count;
         machine++) {
        if (!machine->focus.trial->whole)
            continue;
        fastest = !fastest || machine->focus.seconds < fastest->focus.seconds ? machine : fastest;
        slowest = !slowest || machine->focus.seconds > slowest->focus.seconds ? machine : slowest;
    }
    if (fastest == slowest)
        return;
    add(&(FindingContext){.study = study, .machine = fastest, .findings = findings},
        (Finding){.kind = "machines",
                  .point = &fastest->focus,
                  .headline = sentence("Of the machines, %s finishes first.", machine_name(fastest).text),
                  .evidence = sentence("It took %s on %d worker%s, against %s for %s.",
                                       quantity_seconds(fastest->focus.seconds).text, fastest->focus.workers,
                                       text_plural((size_t)fastest->focus.workers),
                                       quantity_seconds(slowest->focus.seconds).text,
                                       study_run_name(study, slowest, &slowest->focus).text)});
}

void findings_make(const Study *study, Buffer *findings) {
    for (size_t k = 0; k < study->machine_count; k++)
        find_on_machine(
            &(FindingContext){.study = study, .machine = &study->machines[k], .findings = findings});
    find_fastest_machine(study, findings);
}
