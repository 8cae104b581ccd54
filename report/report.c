#include "report/report.h"

#include <stdlib.h>

bool report_make(Report *report, const Study *study, const WorkerCounts *forecast, Error *error) {
    Buffer findings = {0}, cards = {0};
    findings_make(study, &findings);
    scorecards_make(study, &cards);
    *report = (Report){study, (Finding *)(void *)findings.data, (Scorecard *)(void *)cards.data,
                       findings.size / sizeof(Finding), cards.size / sizeof(Scorecard)};
    if (findings.failed || cards.failed)
        return fail_memory(error);
    return forecast_make(&report->forecast, study, forecast, error);
}

void report_free(Report *report) {
    free(report->findings);
    free(report->cards);
    forecast_free(&report->forecast);
    *report = (Report){0};
}
