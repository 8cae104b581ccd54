/* Charts as inline SVG: a frame with axes, lines, markers, and a legend that wraps like text. */
#pragma once

#include "common/buffer.h"

typedef struct {
    double low, high;
    bool logarithmic;
    double step; /* between ticks: a difference, or on a logarithmic axis a factor */
    const char *title;
} Axis;

/* From 0 to a round number that is `most` or more. */
Axis axis_linear(double most, const char *title);

/* The same, with ticks at whole numbers only. */
Axis axis_counting(double most, const char *title);

/* Between the powers of `base` that enclose two positive numbers. */
Axis axis_logarithmic(double least, double most, double base, const char *title);

/* How a line or a marker is drawn. */
typedef struct {
    int series; /* from 0: picks the colour and the marker; -1 is a guide, in grey */
    enum { LINE_NONE, LINE_SOLID, LINE_DASHED, LINE_DOTTED } line;
    bool marked;
} Pen;

typedef struct {
    double x, y;
} ChartPoint;

typedef struct {
    Buffer *page;
    Axis x, y;
    Buffer legend;
} Chart;

enum { CHART_WIDTH = 440, CHART_HEIGHT = 320 };

/* Opens a figure. `label` is for those who cannot see it. Without axes, draw in pixels. */
Chart chart_begin(Buffer *page, const char *label);
void chart_axes(Chart *chart, Axis x, Axis y);

/* From the axes' units to pixels. */
ChartPoint chart_place(const Chart *chart, double x, double y);

/* These take pixels. A position that is not finite is left out, and breaks the line. */
void chart_line(Chart *chart, Pen pen, const ChartPoint *positions, size_t count);
void chart_label(Chart *chart, ChartPoint position, const char *anchor, const char *text);

void chart_key(Chart *chart, Pen pen, const char *name);
void chart_end(Chart *chart, const char *caption);
