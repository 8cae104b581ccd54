/* The page's figures. Each appends its markup, or a line that says "not measured". */
#pragma once

#include "report/report.h"

void draw_speedup(Buffer *page, const Report *report);
void draw_times(Buffer *page, const Report *report);
void draw_kiviat(Buffer *page, const Report *report);
void draw_roofline(Buffer *page, const Report *report);

/* A bar for each point, split by where the workers' time went. */
void draw_losses(Buffer *page, const RankedSeries *ranked);

/* Its time axis runs to `seconds`, so that two can be compared. */
void draw_timeline(Buffer *page, const Trial *trial, double seconds);
