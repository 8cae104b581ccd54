#include "results/export.h"
#include "cli/command.h"
#include "common/text.h"

typedef enum { FORMAT_CSV, FORMAT_JSON, FORMAT_TRACE } FormatChoice;
static const char *const format_names[] = {"csv", "json", "trace", NULL};

typedef struct {
    FormatChoice format;
    Selection selection;
} ExportOptions;

static const Option options[] = {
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
    if (counts.capped > 0 && chosen->format != FORMAT_TRACE)
        message("warning: %zu building%s reached --max-sweeps before the tolerance.", counts.capped,
                text_plural(counts.capped));
    if (counts.failed > 0 && chosen->format != FORMAT_TRACE && !chosen->selection.all_rows)
        warn_of_failed(results, counts.failed);
    if (counts.pending == 0)
        return EXIT_DONE;
    message("warning: %s is partial: %zu of %zu buildings are pending%s. If its run has stopped, --resume "
            "finishes it.",
            path, counts.pending, results->row_count, chosen->selection.all_rows ? "" : " and left out");
    return EXIT_PENDING;
}

static ExitCode export_main(int argc, char **argv);

const Command command_export = {
    .name = "export",
    .usage = "OUT.h5 [options]",
    .summary = "Print a result as a table, or its timeline as a trace",
    .description =
        "Prints the solved buildings in the order of the ID list, with numbers in the fewest digits "
        "that read back to the same bits. It works during a run and after a crash: it then prints "
        "what there is, and exits with 4.",
    .example = "heatfarm export results.h5 > results.csv\n"
               "heatfarm export results.h5 --format trace > trace.json",
    .groups = {{.options = options}},
    .least_operands = 1,
    .most_operands = 1,
    .main = export_main,
};

static ExitCode export_main(int argc, char **argv) {
    ExportOptions chosen = {0};
    const char *path = command_parse(&command_export, argc, argv, &chosen).word[0];
    if (chosen.format == FORMAT_TRACE && (chosen.selection.all_columns || chosen.selection.all_rows))
        command_misused(&command_export, "--all-columns and --all-rows are for tables, not for a trace.");
    Results results;
    Error error;
    bool ok = results_load(&results, path, message, &error);
    if (ok && chosen.format == FORMAT_TRACE)
        ok = export_trace(&results, stdout, &error);
    else if (ok)
        export_buildings(&results, chosen.selection, chosen.format == FORMAT_JSON ? EXPORT_JSON : EXPORT_CSV,
                         stdout);
    fflush(stdout); /* so that warnings follow the table on a terminal */
    const ExitCode code = ok ? warn(&results, &chosen, path) : command_failed(&error);
    results_free(&results);
    return code;
}
