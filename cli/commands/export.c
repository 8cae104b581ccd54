#include "results/export.h"
#include "cli/command.h"
#include "common/text.h"

typedef enum { FORMAT_CSV, FORMAT_JSON, FORMAT_TRACE } FormatChoice;
static const char *const format_names[] = {"csv", "json", "trace", NULL};

typedef enum {
    TABLE_BUILDINGS,
    TABLE_ROOMS,
    TABLE_SCENARIOS,
    TABLE_NEEDED,
    TABLE_HISTOGRAM,
    TABLE_RUNS,
    TABLE_WORKERS
} TableChoice;
static const char *const table_names[] = {"buildings", "rooms", "scenarios", "needed",
                                          "histogram", "runs",  "workers",   NULL};

typedef struct {
    TableChoice table;
    FormatChoice format;
    Selection selection;
} ExportOptions;

static const Option options[] = {
    {.name = "table",
     .help = "Default buildings. rooms needs a run with --rooms; scenarios and needed come from whatif",
     .parse = option_choice,
     .offset = offsetof(ExportOptions, table),
     .choices = table_names},
    {.name = "format",
     .help = "A table as CSV (the default) or JSON, or the timeline as a trace for Perfetto",
     .parse = option_choice,
     .offset = offsetof(ExportOptions, format),
     .choices = format_names},
    {.name = "all-columns",
     .help = "Every column: status, sweeps, cells, timings and the rest",
     .parse = option_switch,
     .offset = offsetof(ExportOptions, selection.all_columns)},
    {.name = "all-rows",
     .help = "Failed and pending rows too, with empty statistics",
     .parse = option_switch,
     .offset = offsetof(ExportOptions, selection.all_rows)},
    {0},
};

static void warn_of_failed(const Results *results, size_t failed) {
    const Row *row = results->rows;
    while (row->status != STATUS_FAILED)
        row++;
    message("warning: left out %zu failed building%s; --all-rows --all-columns lists them. '%s': %s", failed,
            text_plural(failed), row->id, row->error);
}

static ExitCode warn(const Results *results, const ExportOptions *chosen, const char *path) {
    const Counts counts = results_count(results);
    const bool of_buildings = chosen->table != TABLE_RUNS && chosen->table != TABLE_WORKERS;
    const bool of_answers = of_buildings && chosen->format != FORMAT_TRACE;
    if (counts.capped > 0 && of_answers)
        message("warning: %zu building%s reached --max-sweeps before the tolerance.", counts.capped,
                text_plural(counts.capped));
    if (counts.failed > 0 && of_answers && !chosen->selection.all_rows)
        warn_of_failed(results, counts.failed);
    const size_t lacking = counts.solved - counts.with_rooms;
    if (chosen->table == TABLE_ROOMS && lacking > 0)
        message("warning: left out %zu solved building%s whose rooms are not recorded. Run it again with "
                "--resume --rooms to add them.",
                lacking, text_plural(lacking));
    if (counts.pending == 0)
        return EXIT_DONE;
    message("warning: %s is partial: %zu of %zu buildings are pending%s. If its run has stopped, --resume "
            "finishes it.",
            path, counts.pending, results->row_count,
            chosen->selection.all_rows || !of_buildings ? "" : " and left out");
    return EXIT_PENDING;
}

/* A result with nothing solved yet may still get its rooms. */
static bool check_has_table(const Results *results, TableChoice table, const char *path, Error *error) {
    const Counts counts = results_count(results);
    if (table == TABLE_ROOMS && counts.solved > 0 && counts.with_rooms == 0)
        return fail(error, "%s has no table of rooms. Run it again with --resume --rooms to add one.", path);
    if ((table == TABLE_SCENARIOS || table == TABLE_NEEDED) && !results_is_whatif(results))
        return fail(error,
                    "%s has no table '%s', since it is from 'heatfarm run'. 'heatfarm whatif' makes one.",
                    path, table_names[table]);
    return true;
}

static bool print(const Results *results, const ExportOptions *chosen, const char *path, Error *error) {
    if (chosen->format == FORMAT_TRACE)
        return export_trace(results, stdout, error);
    const ExportFormat format = chosen->format == FORMAT_JSON ? EXPORT_JSON : EXPORT_CSV;
    if (chosen->table != TABLE_BUILDINGS)
        return check_has_table(results, chosen->table, path, error) &&
               export_table(results, table_names[chosen->table], format, stdout, error);
    export_buildings(results, chosen->selection, format, stdout);
    return true;
}

static ExitCode export_main(int argc, char **argv);

const Command command_export = {
    .name = "export",
    .usage = "OUT.h5 [options]",
    .summary = "Print a result as a table, or its timeline as a trace",
    .description = "Prints the solved buildings, or another of the result's tables, in the order of the ID "
                   "list, with numbers in the fewest digits "
                   "that read back to the same bits. It works during a run and after a crash: it then prints "
                   "what there is, and exits with 4.",
    .example = "heatfarm export results.h5 > results.csv\n"
               "heatfarm export results.h5 --table workers --format json\n"
               "heatfarm export results.h5 --format trace > trace.json",
    .groups = {{.options = options}},
    .least_operands = 1,
    .most_operands = 1,
    .main = export_main,
};

static ExitCode export_main(int argc, char **argv) {
    ExportOptions chosen = {0};
    const char *path = command_parse(&command_export, argc, argv, &chosen).word[0];
    const bool selects = chosen.selection.all_columns || chosen.selection.all_rows;
    if (chosen.format == FORMAT_TRACE && (selects || chosen.table != TABLE_BUILDINGS))
        command_misused(&command_export,
                        "--table, --all-columns and --all-rows are for tables, not for a trace.");
    if (selects && chosen.table != TABLE_BUILDINGS) {
        option_warn("--all-columns and --all-rows have no effect on --table %s, which is printed whole.",
                    table_names[chosen.table]);
        chosen.selection = (Selection){0};
    }
    Results results;
    Error error;
    const bool ok = results_load(&results, path, message, &error) && print(&results, &chosen, path, &error);
    fflush(stdout); /* so that warnings follow the table on a terminal */
    const ExitCode code = ok ? warn(&results, &chosen, path) : command_failed(&error);
    results_free(&results);
    return code;
}
