/* The report's tables and phrases, the same on a terminal and on the page. */
#pragma once

#include "report/report.h"
#include "report/table.h"

/* "48 buildings, method jacobi; 30 runs on AMD EPYC 9554, avx512." */
Sentence report_subject(const Report *report);

/* "Dynamic schedule", with the machine's name if the study has several. */
Sentence card_name(const Report *report, const Scorecard *card);

/* "Dynamic, 16 workers", with the machine's name if the study has several. */
Sentence point_name(const Report *report, const Scorecard *card, const Point *point);

Table scores_table(const Scorecard *card);
Table forecast_table(const Forecast *forecast);

/* Phases, loading against solving, and peak memory, for each point's median run. */
Table phases_table(const Scorecard *card);

Table building_times_table(const BuildingTimes *times);

/* Static against dynamic, at the worker counts that both ran on. */
Table schedules_table(const Machine *machine);

/* These two have a name and a value in each row, under empty headings. */
Table settings_table(const Results *results);
Table machine_table(const Trial *trial);

Table runs_table(const Study *study);
