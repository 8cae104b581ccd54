#include "report/report.h"

#include <stdlib.h>

#include "report/study_variants.h"

bool report_make(Report *report, const Study *study, const char *title, const WorkerCounts *forecast,
                 Error *error) {
    *report = (Report){.study = study,
                       .title = sentence_line(title),
                       .scorecards = calloc(study->machine_count, sizeof *report->scorecards),
                       .ranked = calloc(study->machine_count, SCHEDULE_COUNT * sizeof *report->ranked)};
    if (!report->scorecards || !report->ranked)
        return fail_memory(error);
    scorecards_make(study, report->scorecards);
    findings_make(&report->findings, study, report->scorecards);
    for (int place = 0; (size_t)place < study->machine_count; place++) {
        const Machine *machine = report->scorecards[place].machine;
        const ScheduleKind first = machine->focus.trial->schedule;
        const Series *other = &machine->series[1 - first];
        report->ranked[report->ranked_count++] = (RankedSeries){
            .machine = machine, .series = &machine->series[first], .top = &machine->focus, .place = place};
        if (other->count > 0)
            report->ranked[report->ranked_count++] =
                (RankedSeries){.machine = machine, .series = other, .top = series_top(other), .place = place};
        if (!comparison_add_machine(&report->machines, machine, error))
            return false;
    }
    comparison_times_remarks(&report->machines, &report->remarks);
    return (!report->remarks.failed || fail_memory(error)) && comparison_measure(&report->machines, error) &&
           forecast_make(&report->forecast, study, forecast, error);
}

void report_free(Report *report) {
    free(report->scorecards);
    free(report->ranked);
    comparison_free(&report->machines);
    buffer_free(&report->remarks);
    forecast_free(&report->forecast);
    *report = (Report){0};
}
