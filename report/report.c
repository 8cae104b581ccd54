#include "report/report.h"

#include <stdlib.h>

bool report_make(Report *report, const Study *study, const WorkerCounts *forecast, Error *error) {
    Buffer findings = {0}, scorecards = {0};
    findings_make(study, &findings);
    scorecards_make(study, &scorecards);
    *report = (Report){.study = study,
                       .findings = (Finding *)(void *)findings.data,
                       .scorecards = (Scorecard *)(void *)scorecards.data,
                       .finding_count = findings.size / sizeof(Finding),
                       .scorecard_count = scorecards.size / sizeof(Scorecard)};
    if (findings.failed || scorecards.failed)
        return fail_memory(error);
    return forecast_make(&report->forecast, study, forecast, error);
}

void report_free(Report *report) {
    free(report->findings);
    free(report->scorecards);
    forecast_free(&report->forecast);
    *report = (Report){0};
}
