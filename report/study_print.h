/* The pieces of a study's printed forms that the report shares. */
#pragma once

#include "analysis/study.h"
#include "analysis/texts.h"
#include "report/table.h"

/* "AMD EPYC 9554, avx512". */
Sentence machine_name(const Machine *machine);

/* "Dynamic schedule", with the machine's name if the study has several. */
Sentence series_name(const Study *study, const Machine *machine, ScheduleKind schedule);

Table series_speedup_table(const Series *series);
Table series_efficiency_table(const Series *series);

/* What Amdahl's fit says, and how well it fits. */
Sentence series_amdahl(const Series *series);

void machine_write_schedules(const Machine *machine, Json *json);
