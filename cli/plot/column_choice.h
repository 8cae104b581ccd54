/* Finds the column that --table and --column name. */
#pragma once

#include "cli/plot/kinds.h"

/* The choices of --table, NULL-terminated. */
extern const char *const plot_table_names[];

/* Sets the options' table and column. Without --table, it is the first table that has the column. Without
 * --column, it is the table's main one. */
bool column_choose(PlotOptions *options, Error *error);
