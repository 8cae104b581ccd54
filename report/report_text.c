/* The report for a terminal. */
#include "common/formats/text_list.h"
#include "report/report.h"
#include "report/report_tables.h"
#include "report/study_tables.h"
#include "report/study_variants.h"
#include "report/terminal.h"

static void print_list(const Buffer *texts, FILE *out) {
    for (const char *text = NULL; (text = text_list_next(texts, text));)
        terminal_paragraph(text, "  - ", out);
}

static void print_summary(const Report *report, FILE *out) {
    fprintf(out, "%s\n\n", report->title.text);
    for (size_t k = 0; k < report->findings.summary_count; k++)
        fprintf(out, "  %-7s %s\n", sentence("%s:", report->findings.summary[k].topic).text,
                report->findings.summary[k].text.text);
}

static bool print_machines(const Report *report, FILE *out, Error *error) {
    fputs("\nMachines\n", out);
    terminal_paragraph(report_subject(report).text, "  ", out);
    const bool ok = text_table_print(comparison_times_table(&report->machines), out, error);
    print_list(&report->remarks, out);
    return ok;
}

static void print_findings(const Report *report, FILE *out) {
    fputs("\nFindings\n", out);
    for (size_t k = 0; k < report->findings.count; k++) {
        const Finding *finding = &report->findings.items[k];
        terminal_paragraph(finding->headline.text, sentence("%3zu. ", k + 1).text, out);
        terminal_paragraph(finding->evidence.text, "     ", out);
        if (*finding->advice->text)
            terminal_paragraph(finding_advice(finding).text, "     ", out);
    }
    if (report->study->warnings.size > 0)
        fputs("\nCautions\n", out);
    print_list(&report->study->warnings, out);
}

/* Of the best machine alone: the page and the JSON have the rest. */
static bool print_scaling(const Report *report, FILE *out, Error *error) {
    const Series *series = report->ranked->series;
    if (series->count == 0 || report->ranked->top->workers == 1)
        return true;
    fprintf(out, "\n%s\n", ranked_name(report, report->ranked).text);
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
    print_summary(report, out);
    if (!print_machines(report, out, error))
        return false;
    print_findings(report, out);
    if (!print_scaling(report, out, error))
        return false;
    fputs("\nScores\n", out);
    const bool several = report->study->machine_count > 1;
    return text_table_print(several ? machine_scores_table(report) : scores_table(report->scorecards), out,
                            error) &&
           print_forecast(&report->forecast, out, error);
}
