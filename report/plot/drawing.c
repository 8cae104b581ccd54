#include "report/plot/drawing.h"

#include <math.h>
#include <string.h>

#include "common/text.h"

static const double points[] = {[LETTERS_NORMAL] = 11, [LETTERS_SMALL] = 9, [LETTERS_TITLE] = 13};

/* The SVG terminal sizes its fonts in pixels. */
#define PIXELS_PER_POINT (14.0 / 11)
/* An average character of DejaVu Sans, the widest font that "sans" is likely to be. */
#define WIDTH_PER_POINT 0.75

bool drawing_finish(Drawing *drawing, int width, int height, Error *error) {
    Buffer *script = &drawing->picture.script;
    picture_begin(&drawing->picture, width, height);
    buffer_printf(script,
                  "unset grid\nunset border\nunset tics\nunset key\nset margins 0, 0, 0, 0\n"
                  "set xrange [0:%d]\nset yrange [%d:0]\n%splot NaN%s\n",
                  width, height, buffer_text(&drawing->commands), buffer_text(&drawing->layers));
    buffer_append(script, buffer_text(&drawing->pixels), drawing->pixels.size);
    script->failed |= drawing->commands.failed || drawing->layers.failed || drawing->pixels.failed;
    drawing_free(drawing);
    return picture_finish(&drawing->picture, error);
}

void drawing_free(Drawing *drawing) {
    buffer_free(&drawing->commands);
    buffer_free(&drawing->layers);
    buffer_free(&drawing->pixels);
}

void drawing_text(Drawing *drawing, double x, double y, TextStyle style, Sentence text) {
    static const char *const anchors[] = {"left", "center", "right"};
    buffer_printf(&drawing->commands, "set label ");
    picture_quote(&drawing->picture, &drawing->commands, text);
    buffer_printf(&drawing->commands, " at %.2f, %.2f %s%s font ',%.0f' textcolor rgb '#%06x' front\n", x, y,
                  anchors[style.anchor], style.upright ? " rotate by 90" : "",
                  points[style.size] * (picture_is_vector(&drawing->picture) ? PIXELS_PER_POINT : 1),
                  style.colour);
}

/* In average characters. Those of three bytes or more are mostly East Asian, and square. */
static double character_width(const char *at) {
    const bool continues = (*at & 0xc0) == 0x80;
    return continues ? 0 : text_character_bytes(at) > 2 ? 1.8 : strchr(" .,:'ijlrt", *at) ? 0.6 : 1.15;
}

int drawing_text_width(const char *text, LetterSize size) {
    double width = 0, widest = 0;
    for (; *text; text++) {
        width = *text == '\n' ? 0 : width + character_width(text);
        widest = fmax(widest, width);
    }
    return (int)(widest * WIDTH_PER_POINT * points[size]);
}

Sentence drawing_text_fitted(const char *text, LetterSize size, int width) {
    if (drawing_text_width(text, size) <= width)
        return sentence("%s", text);
    const double half = (width / (WIDTH_PER_POINT * points[size]) - character_width("…")) / 2;
    const char *head = text, *tail = text + strlen(text);
    double kept = 0;
    while (head < tail && (kept += character_width(head)) <= half)
        head++;
    kept = 0;
    while (tail > head && (kept < half || character_width(tail) == 0))
        kept += character_width(--tail);
    return sentence("%.*s…%s", (int)(head - text), text, tail);
}

void drawing_begin_path(Drawing *drawing, const char *name, PathStyle style) {
    const int number = drawing->paths++;
    buffer_printf(&drawing->commands, "$%s_%d << END\n", name, number);
    if (style.casing)
        buffer_printf(&drawing->layers, ", $%s_%d with %s", name, number, style.casing);
    buffer_printf(&drawing->layers, ", $%s_%d with %s", name, number, style.core);
}

void drawing_move_to(Drawing *drawing, double x, double y) {
    buffer_printf(&drawing->commands, "\n");
    drawing_line_to(drawing, x, y);
}

void drawing_line_to(Drawing *drawing, double x, double y) {
    buffer_printf(&drawing->commands, "%.2f %.2f\n", x, y);
}

void drawing_end_path(Drawing *drawing) {
    buffer_printf(&drawing->commands, "END\n");
}

void drawing_outline(Drawing *drawing, PixelBox box) {
    drawing_move_to(drawing, box.x, box.y);
    drawing_line_to(drawing, box.x + box.width, box.y);
    drawing_line_to(drawing, box.x + box.width, box.y + box.height);
    drawing_line_to(drawing, box.x, box.y + box.height);
    drawing_line_to(drawing, box.x, box.y);
}

void drawing_fill(Drawing *drawing, PixelBox box, Rgb colour) {
    buffer_printf(&drawing->commands,
                  "set object rectangle from %d, %d to %d, %d back fillcolor rgb '#%06x' "
                  "fillstyle solid noborder\n",
                  box.x, box.y, box.x + box.width, box.y + box.height, colour);
}

void drawing_begin_image(Drawing *drawing, PixelBox box, int across, int down) {
    const double dx = (double)box.width / across, dy = (double)box.height / down;
    buffer_printf(&drawing->layers,
                  ", '-' binary array=(%d,%d) dx=%g dy=%g origin=(%.9g,%.9g) format='%%uchar%%uchar%%uchar' "
                  "with rgbimage",
                  across, down, dx, dy, box.x + dx / 2, box.y + dy / 2);
}

void drawing_pixel(Drawing *drawing, Rgb colour) {
    const uint8_t channels[] = {(uint8_t)(colour >> 16), (uint8_t)(colour >> 8), (uint8_t)colour};
    buffer_append(&drawing->pixels, channels, sizeof channels);
}
