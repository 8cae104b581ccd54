#include <inttypes.h>

#include "report/summary_parts.h"
#include "report/text_table.h"

static double percent(double part, double whole) {
    return whole > 0 ? 100 * part / whole : 0;
}

static bool print_losses(const RoomSummary *summary, FILE *out, Error *error) {
    fputs("\nMost heat lost to cells at 0 °C (kelvin × conductivity × ceiling height = watts)\n", out);
    TextTable table = text_table_begin("rrrl", "Heat, K|Of all its loss|Edges|Building");
    for (const OutsideLoss *loss = summary->most_lost; loss < summary->most_lost + summary->most_lost_count;
         loss++) {
        text_table_cell(&table, "%s", summary_degrees(loss->heat, 1).text);
        text_table_cell(&table, "%.1f%%", loss->share);
        text_table_cell(&table, "%" PRId64, loss->edges);
        text_table_cell(&table, "%s", loss->row->id);
    }
    return text_table_print(table, out, error);
}

bool summary_rooms_print(const Results *results, bool brief, FILE *out, Error *error) {
    const RoomSummary summary = summary_of_rooms(results);
    if (summary.buildings == 0)
        return true;
    fprintf(out, "\n%zu room%s in %zu building%s\n", summary.rooms, text_plural(summary.rooms),
            summary.buildings, text_plural(summary.buildings));
    const size_t lacking = results_count(results).solved - summary.buildings;
    if (lacking > 0)
        fprintf(out,
                "Partial result: the rooms of %zu solved building%s are not recorded. --resume --rooms adds "
                "them.\n",
                lacking, text_plural(lacking));
    fprintf(out,
            "  Touching no warm wall       %9zu room%s (%.1f%%, with %.1f%% of the area) in %zu building%s\n",
            summary.unheated_rooms, text_plural(summary.unheated_rooms),
            percent((double)summary.unheated_rooms, (double)summary.rooms),
            percent((double)summary.unheated_cells, (double)summary.cells), summary.unheated_buildings,
            text_plural(summary.unheated_buildings));
    fprintf(out, "  With gaps to the outside    %9zu building%s (%.1f%%)\n", summary.open_buildings,
            text_plural(summary.open_buildings),
            percent((double)summary.open_buildings, (double)summary.buildings));
    return brief || summary.most_lost_count == 0 || print_losses(&summary, out, error);
}

void summary_rooms_write_json(const Results *results, Json *json) {
    const RoomSummary summary = summary_of_rooms(results);
    if (summary.buildings == 0)
        return;
    json_open(json, "rooms", '{');
    json_integer(json, "buildings", (int64_t)summary.buildings);
    json_integer(json, "rooms", (int64_t)summary.rooms);
    json_integer(json, "cells", summary.cells);
    json_integer(json, "rooms_without_warm_wall", (int64_t)summary.unheated_rooms);
    json_integer(json, "cells_without_warm_wall", summary.unheated_cells);
    json_integer(json, "buildings_with_such_rooms", (int64_t)summary.unheated_buildings);
    json_integer(json, "buildings_with_gaps", (int64_t)summary.open_buildings);
    json_open(json, "most_heat_lost", '[');
    for (const OutsideLoss *loss = summary.most_lost; loss < summary.most_lost + summary.most_lost_count;
         loss++) {
        json_open(json, NULL, '{');
        json_text(json, "building_id", loss->row->id);
        json_number(json, "heat_lost", loss->heat);
        json_number(json, "pct_of_all_loss", loss->share);
        json_integer(json, "outside_edges", loss->edges);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
