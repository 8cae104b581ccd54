/* A picture made of text, lines and images at given pixels, counted from its top left corner. gnuplot's own
 * layout cannot line up many plans of different shapes, or give an image exactly the pixels that it has. */
#pragma once

#include "report/gnuplot.h"

typedef uint32_t Rgb; /* 0xrrggbb */

#define RGB_WHITE 0xffffffU
#define RGB_BLACK 0x000000U

typedef struct {
    int x, y, width, height;
} PixelBox;

/* Set the picture's path, and zero the rest. Text lies over all else, and a path over earlier images. */
typedef struct {
    Picture picture;
    Buffer commands, layers, pixels;
    int paths;
} Drawing;

/* Runs gnuplot, and frees the drawing. */
bool drawing_finish(Drawing *drawing, int width, int height, Error *error);
void drawing_free(Drawing *drawing);

typedef enum { ANCHOR_LEFT, ANCHOR_CENTRE, ANCHOR_RIGHT } TextAnchor;
typedef enum { LETTERS_NORMAL, LETTERS_SMALL, LETTERS_TITLE } LetterSize;

/* Zeroed is plain black text that starts at its point. */
typedef struct {
    TextAnchor anchor;
    LetterSize size;
    Rgb colour;
    bool upright; /* reads from the bottom up */
} TextStyle;

/* `y` is the middle of the line. The text may be a user's. */
void drawing_text(Drawing *drawing, double x, double y, TextStyle style, Sentence text);

/* An estimate, in pixels, that errs on the wide side. */
int drawing_text_width(const char *text, LetterSize size);

/* The text, with an ellipsis for as much of its middle as does not fit. */
Sentence drawing_text_fitted(const char *text, LetterSize size, int width);

/* What follows gnuplot's `with`. The casing, if there is one, goes underneath, so that the path shows on any
 * colour. */
typedef struct {
    const char *casing, *core;
} PathStyle;

/* A path is any number of lines or markers. Nothing else may be drawn until it has ended. `name` is for
 * whoever reads the script. */
void drawing_begin_path(Drawing *drawing, const char *name, PathStyle style);
void drawing_move_to(Drawing *drawing, double x, double y);
void drawing_line_to(Drawing *drawing, double x, double y);
void drawing_end_path(Drawing *drawing);

void drawing_outline(Drawing *drawing, PixelBox box); /* adds to a path */

void drawing_fill(Drawing *drawing, PixelBox box, Rgb colour);

/* Stretches an image over the box. Exactly `across` × `down` pixels must follow, by rows. */
void drawing_begin_image(Drawing *drawing, PixelBox box, int across, int down);
void drawing_pixel(Drawing *drawing, Rgb colour);
