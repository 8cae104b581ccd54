#include "report/report_tables.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "common/formats/quantity.h"
#include "report/study_tables.h"

Sentence report_subject(const Report *report) {
    const Study *study = report->study;
    const Results *results = report->scorecards->top->trial->results;
    const Sentence where = study->machine_count > 1 ? sentence("%zu kinds of worker", study->machine_count)
                                                    : machine_name(study->machines);
    return sentence("%zu building%s, method %s; %zu run%s on %s.", results->row_count,
                    text_plural(results->row_count), method_names[results->settings.method],
                    study->trial_count, text_plural(study->trial_count), where.text);
}

Sentence scorecard_name(const Report *report, const Scorecard *scorecard) {
    return series_name(report->study, scorecard->machine, scorecard->series->schedule);
}

Sentence point_name(const Report *report, const Scorecard *scorecard, const ScalingPoint *point) {
    return sentence("%s, %d worker%s", scorecard_name(report, scorecard).text, point->workers,
                    text_plural((size_t)point->workers));
}

TextTable scores_table(const Scorecard *scorecard) {
    TextTable table = text_table_begin("lgll", "Topic|Score|Grade|Basis");
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        const Score *score = &scorecard->scores[topic];
        const char *grade = score_grade(score->value);
        text_table_cell(&table, "%s", topic_titles[topic]);
        text_table_cell(&table, "%s", quantity_fixed(score->value, 2).text);
        text_table_cell(&table, "%s", grade ? grade : "");
        text_table_cell(&table, "%s", score->basis.text);
    }
    return table;
}

TextTable forecast_table(const Forecast *forecast) {
    const Sentence headings = sentence("Workers|Dynamic|Static|All %zu, dynamic|All %zu, static",
                                       forecast->whole_list, forecast->whole_list);
    TextTable table = text_table_begin(forecast->whole_list ? "rrrrr" : "rrr", headings.text);
    for (const Prediction *row = forecast->predictions; row < forecast->predictions + forecast->count;
         row++) {
        text_table_cell(&table, "%d", row->workers);
        for (int k = 0; k < SCHEDULE_COUNT; k++)
            text_table_cell(&table, "%s", quantity_seconds(row->seconds[k]).text);
        for (int k = 0; k < SCHEDULE_COUNT && forecast->whole_list; k++)
            text_table_cell(&table, "%s", quantity_seconds(row->whole_list_seconds[k]).text);
    }
    return table;
}

TextTable phases_table(const Scorecard *scorecard) {
    TextTable table = text_table_begin(
        "rrrrrrrr",
        "Workers|Start-up|Solving|Finishing|Busy loading|Busy solving|Peak memory per rank|All ranks");
    const ScalingPoint *points = scorecard->series->count ? scorecard->series->points : scorecard->top;
    for (const ScalingPoint *point = points;
         point < points + (scorecard->series->count ? scorecard->series->count : 1); point++) {
        const double seconds[] = {point->startup, point->seconds, point->finishing, point->loading,
                                  point->busy - point->loading};
        const PeakMemory memory = trial_memory(point->trial);
        text_table_cell(&table, "%d", point->workers);
        for (size_t k = 0; k < COUNT_OF(seconds); k++)
            text_table_cell(&table, "%s", quantity_seconds(seconds[k]).text);
        text_table_cell(&table, "%s", quantity_si(memory.largest_rank, "B").text);
        text_table_cell(&table, "%s", quantity_si(memory.all_ranks, "B").text);
    }
    return table;
}

static void add_spread(TextTable *table, const char *name, const Spread *spread) {
    const double seconds[] = {spread->least, spread->median, spread->ninetieth, spread->ninety_ninth,
                              spread->most};
    text_table_cell(table, "%s", name);
    for (size_t k = 0; k < COUNT_OF(seconds); k++)
        text_table_cell(table, "%s", quantity_seconds(seconds[k]).text);
}

TextTable building_times_table(const BuildingTimes *times) {
    TextTable table = text_table_begin("lrrrrr", "One building|Least|Median|90%|99%|Most");
    add_spread(&table, "Load", &times->load);
    add_spread(&table, "Solve", &times->solve);
    add_spread(&table, "Latency", &times->latency);
    return table;
}

TextTable schedules_table(const Machine *machine) {
    TextTable table = text_table_begin("rrrr", "Workers|Dynamic|Static|Static / dynamic");
    const Series *series = &machine->series[SCHEDULE_DYNAMIC];
    for (const ScalingPoint *dynamic_run = series->points; dynamic_run < series->points + series->count;
         dynamic_run++) {
        const ScalingPoint *static_run = series_at(&machine->series[SCHEDULE_STATIC], dynamic_run->workers);
        if (!static_run)
            continue;
        text_table_cell(&table, "%d", dynamic_run->workers);
        text_table_cell(&table, "%s", quantity_seconds(dynamic_run->seconds).text);
        text_table_cell(&table, "%s", quantity_seconds(static_run->seconds).text);
        text_table_cell(&table, "%s", quantity_fixed(static_run->seconds / dynamic_run->seconds, 2).text);
    }
    return table;
}

static void add_fact(TextTable *table, const char *name, const char *value) {
    if (!value || !*value)
        return;
    text_table_cell(table, "%s", name);
    text_table_cell(table, "%s", value);
}

static Sentence stop_rule(const Settings *settings) {
    const Short tol = text_number(settings->tol);
    if (settings->method == METHOD_STEADY)
        return sentence("error below %s °C", tol.text);
    if (settings->stop == STOP_FIXED)
        return sentence("exactly %d sweeps", settings->max_sweeps);
    if (settings->stop == STOP_RESIDUAL)
        return sentence("residual below %s, tested every %d sweeps, or %d sweeps", tol.text,
                        settings->check_every, settings->max_sweeps);
    return sentence("largest change below %s °C, or %d sweeps", tol.text, settings->max_sweeps);
}

TextTable settings_table(const Results *results) {
    const Settings *settings = &results->settings;
    const Listing *listing = &results->listing;
    const Counts counts = results_count(results);
    TextTable table = text_table_begin("ll", "|");
    add_fact(
        &table, "Buildings",
        sentence("%zu solved, %zu failed, %zu pending", counts.solved, counts.failed, counts.pending).text);
    if (listing->source_length > listing->list_length)
        add_fact(
            &table, "Sample",
            sentence("the first %" PRId64 " of %" PRId64, listing->list_length, listing->source_length).text);
    if (listing->shards > 1)
        add_fact(&table, "Shard", sentence("%d of %d", listing->shard, listing->shards).text);
    add_fact(&table, "Method", method_names[settings->method]);
    add_fact(&table, "Stop rule", stop_rule(settings).text);
    add_fact(&table, "Walls", sentence("%g °C and %g °C", settings->warm_wall, settings->cold_wall).text);
    return table;
}

static Short date_of(const Run *run) {
    Short date = {""};
    struct tm parts;
    if (fabs(run->start_time) < 1e11 && gmtime_r(&(time_t){(time_t)run->start_time}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M UTC", &parts);
    return date;
}

TextTable machine_table(const Trial *trial) {
    const WorkerInfo *info = &trial->traces->worker->info;
    const Run *run = trial->run;
    TextTable table = text_table_begin("ll", "|");
    add_fact(&table, info->device == DEVICE_CUDA ? "GPU" : "Processor", info->model);
    add_fact(&table, "Kernel", trial->mixed ? sentence("%s, and others", info->kernel).text : info->kernel);
    add_fact(&table, "Largest run",
             sentence("%d worker%s in %d rank%s on %d node%s", trial->workers,
                      text_plural((size_t)trial->workers), run->ranks, text_plural((size_t)run->ranks),
                      trial->hosts, text_plural((size_t)trial->hosts))
                 .text);
    add_fact(&table, trial->hosts > 1 ? "First host" : "Host", info->host);
    add_fact(&table, "Started", date_of(run).text);
    add_fact(&table, "Job", run->job_id);
    add_fact(&table, "Version", run->version);
    add_fact(&table, "Build", run->build);
    add_fact(&table, "Plans", run->data);
    add_fact(&table, "Command", run->command);
    return table;
}

TextTable runs_table(const Study *study) {
    TextTable table = text_table_begin("lllrrrr", "File|Schedule|Kernel|Workers|Nodes|Buildings|Time");
    for (const Trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        text_table_cell(&table, "%s", trial->path);
        text_table_cell(&table, "%s", schedule_names[trial->schedule]);
        text_table_cell(&table, "%s", trial->traces->worker->info.kernel);
        text_table_cell(&table, "%d", trial->workers);
        text_table_cell(&table, "%d", trial->hosts);
        text_table_cell(&table, "%zu", trial->row_count);
        text_table_cell(&table, "%s", quantity_seconds(trial->run->seconds).text);
    }
    return table;
}
