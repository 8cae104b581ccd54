#include "report/study_print.h"

#include <math.h>

#include "analysis/figure.h"
#include "analysis/scores.h"
#include "common/message.h"

Sentence machine_name(const Machine *machine) {
    const WorkerInfo *info = machine->info;
    return sentence("%s, %s", *info->model ? info->model : device_names[info->device], info->kernel);
}

Sentence series_name(const Study *study, const Machine *machine, ScheduleKind schedule) {
    const char *name = schedule == SCHEDULE_STATIC ? "Static schedule" : "Dynamic schedule";
    return study->machine_count > 1 ? sentence("%s on %s", name, machine_name(machine).text)
                                    : sentence("%s", name);
}

Table series_speedup_table(const Series *series) {
    Table table = table_begin("rrrrrgrr", "Workers|Runs|Median|Range|Speedup|Efficiency|Karp–Flatt|Start-up");
    for (const Point *point = series->points; point < series->points + series->count; point++) {
        table_cell(&table, "%d", point->workers);
        table_cell(&table, "%d", point->repeats);
        table_cell(&table, "%s", figure_seconds(point->seconds).text);
        if (point->repeats > 1)
            table_cell(&table, "%s to %s", figure_seconds(point->fastest).text,
                       figure_seconds(point->slowest).text);
        else
            table_cell(&table, "-");
        table_cell(&table, "%s", figure_fixed(point->speedup, 2).text);
        table_cell(&table, "%s", figure_fixed(point->speedup / point->workers, 2).text);
        table_cell(&table, "%s", point->workers > 1 ? figure_fixed(point->karp_flatt, 3).text : "-");
        table_cell(&table, "%s", figure_seconds(point->startup).text);
    }
    return table;
}

Table series_efficiency_table(const Series *series) {
    Table table =
        table_begin("rggggg", "Workers|Load balance|Communication|Parallel|Computation scaling|Global");
    for (const Point *point = series->points; point < series->points + series->count; point++) {
        const double figures[] = {point->load_balance, point->communication_efficiency,
                                  point->parallel_efficiency, point->computation_scaling,
                                  point->global_efficiency};
        table_cell(&table, "%d", point->workers);
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            table_cell(&table, "%s", figure_fixed(figures[k], 2).text);
    }
    return table;
}

Sentence series_amdahl(const Series *series) {
    const double fraction = series->parallel_fraction;
    if (isnan(fraction))
        return sentence("Amdahl's fit: not measured. It needs a run on one worker and a run on more.");
    const Sentence limit = isinf(series->speedup_limit) ? sentence("no speedup limit in sight")
                           : fraction <= 0
                               ? sentence("so more workers do not help")
                               : sentence("speedup limit %s", figure_fixed(series->speedup_limit, 1).text);
    const Short miss = figure_percent(fmax(series->fit_error, 0.01));
    const Sentence fit = isnan(series->fit_error) ? sentence("It rests on one point, so nothing tests it")
                         : series->fit_error > 0.1
                             ? sentence("It fits poorly: it misses one speedup by %s", miss.text)
                             : sentence("It is within %s of every speedup", miss.text);
    return sentence("Amdahl's fit: parallel fraction %s, %s. %s.", figure_fixed(fraction, 3).text, limit.text,
                    fit.text);
}

void study_warn(const Study *study) {
    for (const char *warning = NULL; (warning = texts_next(&study->warnings, warning));)
        message("warning: %s", warning);
}

bool study_print(const Study *study, FILE *out, Error *error) {
    const char *gap = "";
    for (const Machine *machine = study->machines; machine < study->machines + study->machine_count;
         machine++) {
        for (const Series *series = machine->series; series < machine->series + SCHEDULE_COUNT; series++) {
            if (series->count == 0)
                continue;
            fprintf(out, "%s%s\n", gap, series_name(study, machine, series->schedule).text);
            if (!table_print(series_speedup_table(series), out, error))
                return false;
            texts_wrap(series_amdahl(series).text, "  ", out);
            gap = "\n";
        }
    }
    return true;
}

static void write_point(const Point *point, Json *json) {
    json_open(json, NULL, '{');
    json_integer(json, "workers", point->workers);
    json_integer(json, "hosts", point->trial->hosts);
    json_integer(json, "repeats", point->repeats);
    json_number(json, "seconds", point->seconds);
    json_number(json, "fastest_seconds", point->fastest);
    json_number(json, "slowest_seconds", point->slowest);
    json_number(json, "startup_seconds", point->startup);
    json_number(json, "speedup", point->speedup);
    json_number(json, "karp_flatt", point->karp_flatt);
    json_number(json, "load_balance", point->load_balance);
    json_number(json, "communication_efficiency", point->communication_efficiency);
    json_number(json, "parallel_efficiency", point->parallel_efficiency);
    json_number(json, "computation_scaling", point->computation_scaling);
    json_number(json, "global_efficiency", point->global_efficiency);
    json_close(json, '}');
}

static void write_reach(const Series *series, double efficiency, Json *json, const char *key) {
    const int workers = series_most_workers(series, efficiency);
    if (workers > 0)
        json_integer(json, key, workers);
    else
        json_text(json, key, NULL);
}

void machine_write_schedules(const Machine *machine, Json *json) {
    json_open(json, "schedules", '{');
    for (const Series *series = machine->series; series < machine->series + SCHEDULE_COUNT; series++) {
        json_open(json, schedule_names[series->schedule], '{');
        json_number(json, "parallel_fraction", series->parallel_fraction);
        json_number(json, "speedup_limit", series->speedup_limit);
        json_number(json, "fit_error", series->fit_error);
        write_reach(series, SCORE_GOOD, json, "workers_at_80_percent");
        write_reach(series, SCORE_FAIR, json, "workers_at_60_percent");
        json_open(json, "points", '[');
        for (size_t k = 0; k < series->count; k++)
            write_point(&series->points[k], json);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, '}');
}

void study_write_json(const Study *study, Json *json) {
    machine_write_schedules(study->machines, json);
    texts_write_json(&study->warnings, json, "warnings");
}

void study_print_json(const Study *study, FILE *out) {
    Json json = {out};
    json_open(&json, NULL, '{');
    study_write_json(study, &json);
    json_close(&json, '}');
}
