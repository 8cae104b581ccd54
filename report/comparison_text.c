#include <math.h>
#include <string.h>

#include "common/formats/text_list.h"
#include "report/comparison.h"
#include "report/study_variants.h"
#include "report/terminal.h"

enum { BUILDINGS_SHOWN = 10 };

static bool print_paragraphs(Buffer *paragraphs, FILE *out, Error *error) {
    for (const char *text = NULL; (text = text_list_next(paragraphs, text));)
        terminal_paragraph(text, "  ", out);
    const bool whole = !paragraphs->failed;
    buffer_free(paragraphs);
    return whole || fail_memory(error);
}

bool comparison_print_times(const Comparison *comparison, FILE *out, Error *error) {
    fputs("Times\n", out);
    if (!text_table_print(comparison_times_table(comparison), out, error))
        return false;
    fputc('\n', out);
    Buffer remarks = {0};
    comparison_times_remarks(comparison, &remarks);
    return print_paragraphs(&remarks, out, error);
}

/* Entries that differ from `base` in one way are named together. */
static bool print_settings(const Comparison *comparison, const ComparisonEntry *base, FILE *out,
                           Error *error) {
    const ComparisonEntry *const end = comparison->entries + comparison->count;
    Buffer lines = {0};
    size_t compared = 0;
    for (const ComparisonEntry *entry = base + 1; entry < end; entry++) {
        Error its, others;
        Buffer names = {0};
        bool said = comparison_same_settings(entry, base, &its);
        for (const ComparisonEntry *other = base + 1; !said && other < end; other++) {
            if (comparison_same_settings(other, base, &others) || strcmp(others.message, its.message) != 0)
                continue;
            said = other < entry;
            buffer_printf(&names, "%s%s", names.size ? "; " : "", other->name.text);
        }
        if (!said)
            text_list_add(&lines, "%s: %s.", buffer_text(&names), its.message);
        buffer_free(&names);
        compared += !entry->is_table;
    }
    if (compared > 0)
        fprintf(out, "\nSettings that differ from %s\n%s", base->name.text, lines.size ? "" : "  None.\n");
    return print_paragraphs(&lines, out, error);
}

static Sentence show_gap(double gap) {
    return isnan(gap) ? sentence("-") : sentence("%.3g", gap);
}

static TextTable table_of_two(const Difference *difference) {
    TextTable table = text_table_begin("lrrl", "Statistic|Largest|Median|Largest in");
    for (int statistic = 0; statistic < STATISTICS; statistic++) {
        const Deviation *deviation = &difference->deviations[statistic];
        text_table_cell(&table, "%s", statistic_column(statistic)->name);
        text_table_cell(&table, "%s", show_gap(deviation->largest).text);
        text_table_cell(&table, "%s", show_gap(deviation->median).text);
        text_table_cell(&table, "%s", deviation->worst ? deviation->worst : "-");
    }
    return table;
}

static TextTable table_of_many(const Comparison *comparison) {
    TextTable table = text_table_begin(
        "lrrrrrr",
        "Largest (median)|Buildings|mean_temp|std_temp|pct_above_18|pct_below_15|Changed verdicts");
    for (size_t k = 1; k < comparison->count; k++) {
        const Difference *difference = &comparison->entries[k].difference;
        text_table_cell(&table, "%s", comparison->entries[k].name.text);
        text_table_cell(&table, "%zu", difference->common);
        for (const Deviation *gap = difference->deviations; gap < difference->deviations + STATISTICS; gap++)
            if (gap->largest > 0)
                text_table_cell(&table, "%.2g (%.2g)", gap->largest, gap->median);
            else
                text_table_cell(&table, "%s", show_gap(gap->largest).text);
        text_table_cell(&table, "%zu", difference->changed.count);
    }
    return table;
}

/* "3 buildings: 7, 9, 12." */
static void add_buildings(Buffer *lines, const char *lead_in, const RowList *list) {
    if (list->count == 0)
        return;
    Buffer ids = {0};
    for (size_t k = 0; k < list->count && k < BUILDINGS_SHOWN; k++)
        buffer_printf(&ids, "%s%s", k ? ", " : "", list->rows[k]->id);
    if (list->count > BUILDINGS_SHOWN)
        buffer_printf(&ids, " and %zu more, which --json lists", list->count - BUILDINGS_SHOWN);
    text_list_add(lines, "%s %zu building%s: %s.", lead_in, list->count, text_plural(list->count),
                  buffer_text(&ids));
    buffer_free(&ids);
}

static bool has_verdicts(const Difference *difference) {
    for (int statistic = 0; statistic < STATISTICS; statistic++)
        if (statistic_has_verdict(statistic) && !isnan(difference->deviations[statistic].largest))
            return true;
    return false;
}

static bool print_verdicts(const Comparison *comparison, FILE *out, Error *error) {
    fputs("\nVerdicts: whether half or more of a building is above 18 °C, or below 15 °C\n", out);
    Buffer lines = {0};
    for (size_t k = 1; k < comparison->count; k++) {
        const ComparisonEntry *entry = &comparison->entries[k];
        add_buildings(&lines, sentence("%s gives another for", entry->name.text).text,
                      &entry->difference.changed);
        if (!has_verdicts(&entry->difference))
            text_list_add(&lines,
                          "%s has no percentages in common with %s, so its verdicts are not compared.",
                          entry->name.text, comparison->entries->name.text);
    }
    if (lines.size == 0)
        text_list_add(&lines, "No building changes verdict.");
    return print_paragraphs(&lines, out, error);
}

static bool print_buildings(const Comparison *comparison, FILE *out, Error *error) {
    const char *first = comparison->entries->name.text;
    fputs("\nBuildings\n", out);
    Buffer lines = {0};
    for (const ComparisonEntry *entry = comparison->entries; entry < comparison->entries + comparison->count;
         entry++) {
        const Difference *difference = &entry->difference;
        const char *name = entry->name.text;
        add_buildings(&lines, sentence("Missing from %s, but solved in %s:", name, first).text,
                      &difference->missing);
        add_buildings(&lines, sentence("Missing from %s, but solved in %s:", first, name).text,
                      &difference->extra);
        if (difference->other_plans > 0)
            text_list_add(&lines, "%s has another plan than %s for %zu building%s.", name, first,
                          difference->other_plans, text_plural(difference->other_plans));
        const Counts counts = results_count(entry->results);
        const size_t copies = (size_t)results_copies(entry->results),
                     unsolved = (counts.failed + counts.pending) / copies;
        if (unsolved > 0)
            text_list_add(&lines, "%s leaves %zu unsolved.", name, unsolved);
    }
    if (lines.size == 0)
        text_list_add(&lines, "None is missing on either side.");
    return print_paragraphs(&lines, out, error);
}

bool comparison_print(const Comparison *comparison, FILE *out, Error *error) {
    const ComparisonEntry *first = comparison->entries, *baseline = comparison_baseline(comparison);
    if (baseline &&
        !(comparison_print_times(comparison, out, error) && print_settings(comparison, baseline, out, error)))
        return false;
    if (comparison->count == 1)
        return true;
    const bool two = comparison->count == 2;
    fprintf(out, "%sDifferences %s%s%sfrom %s, in °C and percentage points, with %zu building%s in common\n",
            baseline ? "\n" : "", two ? "of " : "", two ? first[1].name.text : "", two ? " " : "",
            first->name.text, comparison->common, text_plural(comparison->common));
    return text_table_print(two ? table_of_two(&first[1].difference) : table_of_many(comparison), out,
                            error) &&
           print_verdicts(comparison, out, error) && print_buildings(comparison, out, error);
}
