/* The report for a terminal. */
#include "common/formats/text_list.h"
#include "report/report.h"
#include "report/report_tables.h"
#include "report/study_tables.h"
#include "report/terminal.h"

static void print_list(const Buffer *texts, FILE *out) {
    for (const char *text = NULL; (text = text_list_next(texts, text));)
        terminal_paragraph(text, "  - ", out);
}

static void print_findings(const Report *report, FILE *out) {
    fputs("Findings\n", out);
    for (size_t k = 0; k < report->finding_count; k++) {
        const Finding *finding = &report->findings[k];
        terminal_paragraph(finding->headline.text, sentence("%3zu. ", k + 1).text, out);
        terminal_paragraph(finding->evidence.text, "     ", out);
        if (*finding->advice.text)
            terminal_paragraph(finding->advice.text, "     ", out);
    }
    if (report->study->warnings.size > 0)
        fputs("\nCautions\n", out);
    print_list(&report->study->warnings, out);
}

static bool print_scaling(const Report *report, const Scorecard *scorecard, FILE *out, Error *error) {
    const Series *series = scorecard->series;
    if (series->count == 0)
        return true;
    fprintf(out, "\n%s\n", scorecard_name(report, scorecard).text);
    if (!text_table_print(series_speedup_table(series), out, error))
        return false;
    terminal_paragraph(series_amdahl(series).text, "  ", out);
    fputc('\n', out);
    return text_table_print(series_efficiency_table(series), out, error);
}

static bool print_forecast(const Forecast *forecast, FILE *out, Error *error) {
    if (forecast->count == 0)
        return true;
    fputs("\nForecast (predicted, not timed)\n", out);
    if (!text_table_print(forecast_table(forecast), out, error))
        return false;
    fputs("  Assumptions:\n", out);
    print_list(&forecast->assumptions, out);
    return true;
}

bool report_print(const Report *report, FILE *out, Error *error) {
    print_findings(report, out);
    fputs("\nWork\n", out);
    terminal_paragraph(report_subject(report).text, "  ", out);
    for (size_t k = 0; k < report->scorecard_count; k++)
        if (!print_scaling(report, &report->scorecards[k], out, error))
            return false;
    for (const Scorecard *scorecard = report->scorecards;
         scorecard < report->scorecards + report->scorecard_count; scorecard++) {
        if (!scorecard_is_focus(scorecard))
            continue;
        fprintf(out, "\nScores: %s\n", scorecard_name(report, scorecard).text);
        if (!text_table_print(scores_table(scorecard), out, error))
            return false;
    }
    return print_forecast(&report->forecast, out, error);
}
