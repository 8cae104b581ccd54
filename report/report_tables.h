/* The report's tables and phrases, the same on a terminal and on the page. */
#pragma once

#include "report/report.h"
#include "report/text_table.h"

/* "48 buildings, method jacobi; 30 runs on AMD EPYC 9554, avx512." */
Sentence report_subject(const Report *report);

/* "Dynamic schedule", with the machine's name if the study has several. */
Sentence scorecard_name(const Report *report, const Scorecard *scorecard);

/* "Dynamic schedule, 16 workers", with the machine's name if the study has several. */
Sentence point_name(const Report *report, const Scorecard *scorecard, const ScalingPoint *point);

TextTable scores_table(const Scorecard *scorecard);
TextTable forecast_table(const Forecast *forecast);

/* Phases, loading against solving, and peak memory, for each point's median run. */
TextTable phases_table(const Scorecard *scorecard);

TextTable building_times_table(const BuildingTimes *times);

/* Static against dynamic, at the worker counts that both ran on. */
TextTable schedules_table(const Machine *machine);

/* These two have a name and a value in each row, under empty headings. */
TextTable settings_table(const Results *results);
TextTable machine_table(const Trial *trial);

TextTable runs_table(const Study *study);
