/* The report's tables and phrases, the same on a terminal and on the page. */
#pragma once

#include "report/report.h"
#include "report/text_table.h"

/* "48 buildings; 30 runs of 2 machines." */
Sentence report_subject(const Report *report);

/* "Dynamic schedule", with the machine's name if the study has several. */
Sentence ranked_name(const Report *report, const RankedSeries *ranked);

/* A row for each machine, with what limits it. */
TextTable machine_scores_table(const Report *report);

/* A row for each of one machine's scores, with its basis. */
TextTable scores_table(const Scorecard *scorecard);

TextTable forecast_table(const Forecast *forecast);

/* Phases, loading against solving, peak memory and energy, for each point's median run. */
TextTable phases_table(const RankedSeries *ranked);

TextTable building_times_table(const BuildingTimes *times, int workers);

/* The work, settings, hardware and build: a name and a value in each row, under empty headings. */
TextTable machine_table(const Trial *trial);

TextTable runs_table(const Study *study);
