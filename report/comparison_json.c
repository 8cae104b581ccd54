#include "report/comparison.h"
#include "report/study_variants.h"

static void write_ids(const RowList *list, Json *json, const char *key) {
    json_open(json, key, '[');
    for (size_t k = 0; k < list->count; k++)
        json_text(json, NULL, list->rows[k]->id);
    json_close(json, ']');
}

static void write_difference(const Comparison *comparison, const ComparisonEntry *entry, Json *json) {
    const Difference *difference = &entry->difference;
    Error settings;
    json_open(json, NULL, '{');
    json_text(json, "label", entry->name.text);
    json_text(json, "path", entry->path);
    json_text(json, "settings",
              comparison_same_settings(entry, comparison->entries, &settings) ? NULL : settings.message);
    json_integer(json, "common", (int64_t)difference->common);
    json_integer(json, "other_plans", (int64_t)difference->other_plans);
    for (int statistic = 0; statistic < STATISTICS; statistic++) {
        const Deviation *deviation = &difference->deviations[statistic];
        json_open(json, statistic_column(statistic)->name, '{');
        json_number(json, "largest", deviation->largest);
        json_number(json, "median", deviation->median);
        json_text(json, "building_id", deviation->worst);
        json_close(json, '}');
    }
    write_ids(&difference->changed, json, "changed");
    write_ids(&difference->missing, json, "missing");
    write_ids(&difference->extra, json, "extra");
    json_close(json, '}');
}

void comparison_print_json(const Comparison *comparison, FILE *out) {
    Json json = {.out = out};
    json_open(&json, NULL, '{');
    json_integer(&json, "common", (int64_t)comparison->common);
    json_open(&json, "largest_difference", '{');
    for (int statistic = 0; statistic < STATISTICS; statistic++)
        json_number(&json, statistic_column(statistic)->name, comparison->largest[statistic]);
    json_close(&json, '}');
    json_integer(&json, "changed_verdicts", (int64_t)comparison->changed_verdicts);
    comparison_write_times(comparison, &json, "runs");
    json_open(&json, "differences", '[');
    for (size_t k = 1; k < comparison->count; k++)
        write_difference(comparison, &comparison->entries[k], &json);
    json_close(&json, ']');
    json_close(&json, '}');
}
