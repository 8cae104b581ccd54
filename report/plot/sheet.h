/* The picture of one building or several: a title, a panel for each, a colour bar and a key. */
#pragma once

#include "report/plot/legend.h"
#include "report/plot/panel.h"

typedef struct {
    const SheetRequest *request;
    Drawing drawing;
    Panel panels[SHEET_LIMIT];
    PixelBox area;    /* around all panels */
    int text_room;    /* in pixels, for a caption; for a lone building, for the title */
    const char *note; /* a line under the title, or NULL */
    bool has_gaps;
    SheetKey key;
    ColourBar bar;
} Sheet;

/* Places the panels. The caller then paints and ends each, and fills in the key and the bar. */
void sheet_begin(Sheet *sheet, const SheetRequest *request, const char *note);

/* Marks the gaps in the walls, and adds the axes and "ID: caption". A lone building's caption is the title.
 */
void sheet_end_panel(Sheet *sheet, const Panel *panel, Sentence caption);

/* `subject` goes into the title of several buildings. Frees the sheet, which is not drawn unless `ok`. */
bool sheet_finish(Sheet *sheet, bool ok, Sentence subject, Error *error);

/* Adds to the key the warm and the cold walls, if the buildings have them. `colours` is by FixedKind. */
void sheet_key_walls(Sheet *sheet, const Rgb *colours);
