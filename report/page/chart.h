/* Charts as inline SVG: a frame with axes, lines, markers, and a legend that wraps like text. */
#pragma once

#include <math.h>

#include "common/buffer.h"

enum { AXIS_STEP_LIMIT = 8 };

/* It starts at its first tick and ends at its last, so the ticks cover all that it shows. */
typedef struct {
    double ticks[AXIS_STEP_LIMIT + 1], low, high;
    int count;
    bool logarithmic;
    const char *title;
} Axis;

/* From 0 to a round number that is `most` or more, in steps of at least `least_step`. */
Axis axis_linear(double most, double least_step, const char *title);

/* Between the powers of `base` that enclose two positive numbers. A short decimal axis also has ticks at
 * 2 and 5. */
Axis axis_logarithmic(double least, double most, double base, const char *title);

/* How a line or a marker is drawn. */
typedef struct {
    int series; /* from 0: picks the colour and the marker; -1 is a guide, in grey */
    enum { LINE_NONE, LINE_SOLID, LINE_DASHED, LINE_DOTTED } line;
    enum { MARK_NONE, MARK_FILLED, MARK_HOLLOW } mark;
} Pen;

typedef struct {
    double x, y;
} ChartPoint;

/* The rectangle that holds some data. */
typedef struct {
    ChartPoint least, most;
} ChartBounds;

#define CHART_BOUNDS_EMPTY ((ChartBounds){.least = {INFINITY, INFINITY}})

/* Passes over a point unless both of its numbers are positive and finite. */
void chart_include(ChartBounds *bounds, double x, double y);

typedef struct {
    Buffer *page;
    Axis x, y;
    Buffer legend;
} Chart;

enum { CHART_WIDTH = 440, CHART_HEIGHT = 300 };

/* Opens a figure. `label` is for those who cannot see it. Without axes, draw in pixels. */
Chart chart_begin(Buffer *page, const char *label);
void chart_axes(Chart *chart, Axis x, Axis y);

/* From the axes' units to pixels. */
ChartPoint chart_place(const Chart *chart, double x, double y);

/* These take pixels. A position that is not finite is left out, and breaks the line. */
void chart_line(Chart *chart, Pen pen, const ChartPoint *positions, size_t count);
void chart_label(Chart *chart, ChartPoint position, const char *anchor, const char *text);

/* A straight line between two points in the axes' units. */
void chart_segment(Chart *chart, Pen pen, ChartPoint from, ChartPoint to);

void chart_key(Chart *chart, Pen pen, const char *name);
void chart_end(Chart *chart, const char *caption);
