#include "report/study_print.h"

#include "common/formats/text_list.h"
#include "common/message.h"
#include "report/json_parts.h"
#include "report/study_tables.h"
#include "report/terminal.h"

void study_warn(const Study *study) {
    for (const char *warning = NULL; (warning = text_list_next(&study->warnings, warning));)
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
            if (!text_table_print(series_speedup_table(series), out, error))
                return false;
            terminal_paragraph(series_amdahl(series).text, "  ", out);
            gap = "\n";
        }
    }
    return true;
}

void study_print_json(const Study *study, FILE *out) {
    Json json = {.out = out};
    json_open(&json, NULL, '{');
    study_write_json(study, &json);
    json_close(&json, '}');
}
