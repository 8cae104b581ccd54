/* Colours for amounts. Lightness rises all the way, so their order needs no colour vision. */
#pragma once

#include "report/plot/drawing.h"

typedef struct {
    Rgb stops[6]; /* evenly spaced */
} ColourMap;

/* Temperatures run from indigo through red to yellow. Whatever else is ordered, and must not be taken for a
 * temperature on a linear scale, runs from deep blue through green. */
extern const ColourMap colour_map_temperature, colour_map_rank;

/* A share below 0 or above 1 gets the colour of that end. */
Rgb colour_map_at(const ColourMap *map, double share);

/* `this` with that share of `that`. */
Rgb rgb_mix(Rgb this, Rgb that, double share);

/* Black or white, whichever reads better on the background. */
Rgb rgb_for_text(Rgb background);

/* Of "#rrggbb", as in report/colours.h. */
Rgb rgb_named(const char *name);
