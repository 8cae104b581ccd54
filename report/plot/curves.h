/* A chart of any number of curves, whose key may hold users' text and grows with them. */
#pragma once

#include "report/gnuplot.h"
#include "report/plot/plot.h"

enum { CHART_WIDTH = 800, CHART_HEIGHT = 520 };

/* Set the picture's path and settings and the corner, and zero the rest. */
typedef struct {
    Picture picture;
    const char *corner; /* of the chart, for the key, in gnuplot's words; NULL puts it below */
    Buffer commands;    /* add data and settings with buffer_printf() */
    Buffer plots;
    int key_lines, key_width;
} Curves;

/* Adds a part to the plot command. An empty `title` keeps it out of the key. */
void curves_add(Curves *curves, Sentence title, const char *format, ...) PRINTF_LIKE(3, 4);

/* Draws the chart, and frees it.
 */
bool curves_finish(Curves *curves, Sentence title, Error *error);
void curves_free(Curves *curves);

/* The settings of the request's results if they have the same walls, and otherwise NULL. */
const Settings *curves_shared_walls(const ChartRequest *request);

/* A result's name, short enough for a title or a key. */
Sentence curves_file_name(const ChartRequest *request, int file);

/* "120 buildings (a partial result)". */
Sentence curves_count_buildings(const Results *results, size_t buildings);

/* A gnuplot style for each `place` from 0, so that curves differ in more than their colour. */
const char *curves_dashes(int place);
int curves_marker(int place); /* a solid one; the number before it is the same, hollow */
