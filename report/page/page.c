/* The report as one page, a section at a time. */
#include <math.h>

#include "common/formats/quantity.h"
#include "report/document.h"
#include "report/page/boilerplate.h"
#include "report/page/figures.h"
#include "report/page/html.h"
#include "report/report_tables.h"
#include "report/study_tables.h"

/* A timeline takes up to 250 kB. */
enum { TIMELINE_LIMIT = 6 };

static const Scorecard *scorecards_end(const Report *report) {
    return report->scorecards + report->scorecard_count;
}

static void add_findings(Buffer *page, const Report *report) {
    buffer_printf(page, "<ol class=findings>\n");
    for (const Finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++) {
        buffer_printf(page, "<li>");
        html_element(page, "strong", finding->headline.text);
        html_element(page, "p", finding->evidence.text);
        if (*finding->advice.text)
            html_element(page, "p class=advice", finding->advice.text);
        buffer_printf(page, "</li>\n");
    }
    buffer_printf(page, "</ol>\n");
    if (report->study->warnings.size == 0)
        return;
    buffer_printf(page, "<aside><strong>Cautions</strong>\n");
    html_list(page, &report->study->warnings);
    buffer_printf(page, "</aside>\n");
}

static void add_schedules(Buffer *page, const Report *report, const Machine *machine) {
    const bool several = report->study->machine_count > 1;
    html_element(page, "h3",
                 sentence("Static against dynamic%s%s", several ? " on " : "",
                          several ? machine_name(machine).text : "")
                     .text);
    const Series *dynamic = &machine->series[SCHEDULE_DYNAMIC];
    bool paired = false;
    for (size_t k = 0; k < dynamic->count; k++)
        paired |= series_at(&machine->series[SCHEDULE_STATIC], dynamic->points[k].workers) != NULL;
    if (paired)
        html_table(page, schedules_table(machine));
    else
        html_element(page, "p class=absent",
                     "The gap is not measured. It needs both schedules on one worker count.");
}

static void add_speedup(Buffer *page, const Report *report) {
    buffer_printf(page, "<div class=pair>\n");
    draw_speedup(page, report);
    draw_times(page, report);
    buffer_printf(page, "</div>\n");
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++) {
        if (scorecard->series->count == 0)
            continue;
        html_element(page, "h3", scorecard_name(report, scorecard).text);
        html_table(page, series_speedup_table(scorecard->series));
        html_element(page, "p", series_amdahl(scorecard->series).text);
    }
    for (size_t k = 0; k < report->study->machine_count; k++)
        add_schedules(page, report, &report->study->machines[k]);
}

static void add_efficiency(Buffer *page, const Report *report) {
    html_element(
        page, "p class=note",
        "The POP metrics split the loss by its cause. Load balance × communication is parallel efficiency; "
        "times computation scaling, it is global efficiency. From 0.8 is good, and from 0.6 fair.");
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++) {
        html_element(page, "h3", scorecard_name(report, scorecard).text);
        if (scorecard->series->count > 0)
            html_table(page, series_efficiency_table(scorecard->series));
        draw_losses(page, scorecard);
    }
}

static void add_timelines(Buffer *page, const Report *report) {
    for (const Scorecard *scorecard = report->scorecards;
         scorecard < scorecards_end(report) && scorecard < report->scorecards + TIMELINE_LIMIT; scorecard++) {
        double seconds = 0;
        for (const Scorecard *other = report->scorecards; other < scorecards_end(report); other++)
            if (other->machine == scorecard->machine && other->top->workers == scorecard->top->workers)
                seconds = fmax(seconds, other->top->trial->run->seconds);
        html_element(page, "h3", point_name(report, scorecard, scorecard->top).text);
        html_element(page, "p class=note",
                     sentence("%s, which took %s.", scorecard->top->trial->path,
                              quantity_seconds(scorecard->top->trial->run->seconds).text)
                         .text);
        draw_timeline(page, scorecard->top->trial, seconds);
    }
    if (report->scorecard_count > TIMELINE_LIMIT)
        html_element(page, "p class=note", "'heatfarm plot timeline' draws those of the other machines.");
}

static void add_phases(Buffer *page, const Report *report) {
    html_element(
        page, "p class=note",
        "Start-up ends at the first assignment, and finishing begins at the last row. Busy times are summed "
        "over the workers. Loading that a GPU hides behind solving is not counted.");
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++) {
        html_element(page, "h3", scorecard_name(report, scorecard).text);
        html_table(page, phases_table(scorecard));
    }
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++) {
        if (!scorecard_is_focus(scorecard))
            continue;
        BuildingTimes times = {0};
        Error error;
        page->failed |= !trial_building_times(scorecard->top->trial, &times, &error);
        html_element(page, "h3",
                     sentence("Latency: %s", point_name(report, scorecard, scorecard->top).text).text);
        html_table(page, building_times_table(&times));
    }
}

static void add_scores(Buffer *page, const Report *report) {
    buffer_printf(page, "<div class=pair>\n");
    draw_kiviat(page, report);
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++)
        if (scorecard_is_focus(scorecard))
            draw_roofline(page, report, scorecard);
    buffer_printf(page, "</div>\n");
    for (const Scorecard *scorecard = report->scorecards; scorecard < scorecards_end(report); scorecard++) {
        html_element(page, "h3", scorecard_name(report, scorecard).text);
        html_table(page, scores_table(scorecard));
        if (series_most_workers(scorecard->series, SCORE_GOOD) > 0)
            buffer_printf(
                page, "<p>The most workers that keep 80%% efficiency: %d. The most that keep 60%%: %d.</p>\n",
                series_most_workers(scorecard->series, SCORE_GOOD),
                series_most_workers(scorecard->series, SCORE_FAIR));
    }
}

static void add_forecast(Buffer *page, const Report *report) {
    if (report->forecast.count == 0) {
        html_element(
            page, "p class=absent",
            "None was asked for. Add --forecast 64,1024 to predict the time on those worker counts.");
        return;
    }
    html_element(page, "p",
                 "These times are a forecast, not a measurement: the recorded building times, replayed "
                 "through the real scheduler.");
    html_table(page, forecast_table(&report->forecast));
    html_element(page, "h3", "Assumptions");
    html_list(page, &report->forecast.assumptions);
}

static void add_setup(Buffer *page, const Report *report) {
    html_element(page, "h3", "Work and settings");
    html_table(page, settings_table(report->scorecards->top->trial->results));
    for (size_t k = 0; k < report->study->machine_count; k++) {
        html_element(page, "h3", "Machine and build");
        html_table(page, machine_table(report->study->machines[k].focus.trial));
    }
    buffer_printf(page, "<details><summary>Every run (%zu)</summary>\n", report->study->trial_count);
    html_table(page, runs_table(report->study));
    buffer_printf(page, "</details>\n");
}

static void add_glossary(Buffer *page, const Report *report) {
    (void)report;
    page_add_glossary(page);
}

static const struct {
    const char *id, *title;
    void (*add)(Buffer *page, const Report *report);
} sections[] = {
    {"findings", "Findings", add_findings},       {"speedup", "Speedup", add_speedup},
    {"efficiency", "Efficiency", add_efficiency}, {"timelines", "Timelines", add_timelines},
    {"phases", "Phases and memory", add_phases},  {"scores", "Scores and roofline", add_scores},
    {"forecast", "Forecast", add_forecast},       {"setup", "Set-up", add_setup},
    {"glossary", "Glossary", add_glossary},
};

bool report_save_page(const Report *report, const char *path, Error *error) {
    Buffer page = {0};
    buffer_printf(&page, "<!doctype html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                         "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
                         "<meta http-equiv=Content-Security-Policy "
                         "content=\"default-src 'none';style-src 'unsafe-inline'\">\n"
                         "<title>heatfarm performance report</title>\n");
    page_add_style(&page);
    buffer_printf(&page, "</head>\n<body>\n<h1>heatfarm performance report</h1>\n");
    html_element(&page, "p", report_subject(report).text);
    buffer_printf(&page, "<nav>");
    for (size_t k = 0; k < COUNT_OF(sections); k++)
        buffer_printf(&page, "<a href=\"#%s\">%s</a>\n", sections[k].id, sections[k].title);
    buffer_printf(&page, "</nav>\n");
    for (size_t k = 0; k < COUNT_OF(sections); k++) {
        buffer_printf(&page, "<section id=%s><h2>%s</h2>\n", sections[k].id, sections[k].title);
        sections[k].add(&page, report);
        buffer_printf(&page, "</section>\n");
    }
    buffer_printf(&page, "</body>\n</html>\n");
    const bool ok = document_save(path, &page, error);
    buffer_free(&page);
    return ok;
}
