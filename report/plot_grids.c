/* Pictures of one plan's cells. */
#include <math.h>

#include "common/formats/sentence.h"
#include "common/text.h"
#include "report/colours.h"
#include "report/gnuplot.h"
#include "report/plot.h"

/* Small plans are enlarged to stay sharp, and huge ones are sampled. */
enum { PIXELS_LEAST = 512, PIXELS_MOST = 1024 };

static int pixels_for(int cells) {
    return cells > PIXELS_MOST ? PIXELS_MOST : cells * ((PIXELS_LEAST + cells - 1) / cells);
}

/* What to draw for a cell. NaN leaves it blank. */
typedef double Shade(const Plan *plan, size_t cell);

/* Starts a plot command, which `rest` goes on with, and follows it with the image's data. */
static void plot_image(Picture *picture, const Plan *plan, Shade *shade, const char *rest) {
    const int across = pixels_for(plan->cols), down = pixels_for(plan->rows);
    const double dx = (double)plan->cols / across, dy = (double)plan->rows / down;
    /* Cells are square, unless that would make the plan a hairline. */
    const double ratio = fmin(fmax((double)plan->rows / plan->cols, 0.125), 8);
    buffer_printf(&picture->script,
                  "unset grid\nset border 15\nset size ratio %g\n"
                  "set xlabel 'Column (cells)'\nset ylabel 'Row (cells)'\n"
                  "set xrange [0:%d]\nset yrange [%d:0]\n"
                  "plot '-' binary array=(%d,%d) dx=%.17g dy=%.17g origin=(%.17g,%.17g) format='%%float64' "
                  "with image notitle%s\n",
                  ratio, plan->cols, plan->rows, across, down, dx, dy, dx / 2, dy / 2, rest);
    for (int y = 0; y < down; y++) {
        for (int x = 0; x < across; x++) {
            const double value =
                shade(plan, (size_t)((y + 0.5) * dy) * (size_t)plan->cols + (size_t)((x + 0.5) * dx));
            buffer_append(&picture->script, &value, sizeof value);
        }
    }
}

typedef enum { CELL_OUTSIDE, CELL_ROOM, CELL_WARM, CELL_COLD, CELL_OTHER } CellKind;

static double cell_kind(const Plan *plan, size_t cell) {
    const double value = plan->field[cell];
    return plan->interior[cell]            ? CELL_ROOM
           : value == WARM_WALL            ? CELL_WARM
           : value == COLD_WALL            ? CELL_COLD
           : value != 0 && isfinite(value) ? CELL_OTHER
                                           : CELL_OUTSIDE;
}

bool plot_plan(const Plan *plan, const char *id, const Settings *settings, const char *path, Error *error) {
    static const char *const colours[] = {"#ffffff", "#e3e0d8", COLOUR_VERMILION, COLOUR_BLUE, "#222222"};
    bool present[COUNT_OF(colours)] = {false};
    for (size_t cell = 0; cell < (size_t)plan->rows * (size_t)plan->cols; cell++)
        present[(int)cell_kind(plan, cell)] = true;
    const Sentence names[] = {{""},
                              {"Interior"},
                              sentence("Warm wall, %g °C", settings->warm_wall),
                              sentence("Cold wall, %g °C", settings->cold_wall),
                              {"Other fixed cell"}};
    Picture picture = {.path = path, .settings = settings};
    picture_begin(&picture, 680, 700);
    picture_title(&picture, "Building %s: %lld interior cells", id, (long long)plan->cells);
    buffer_printf(
        &picture.script,
        "set palette defined (0 '%s', 1 '%s', 2 '%s', 3 '%s', 4 '%s')\nset cbrange [0:4]\nunset colorbox\n"
        "set key below horizontal Left reverse samplen 1.5 height 1\n",
        colours[0], colours[1], colours[2], colours[3], colours[4]);
    Sentence keys = {""};
    for (CellKind kind = CELL_ROOM; kind <= CELL_OTHER; kind++)
        if (present[kind])
            keys = sentence("%s, NaN with boxes fill solid noborder linecolor rgb '%s' title '%s'", keys.text,
                            colours[kind], names[kind].text);
    plot_image(&picture, plan, cell_kind, keys.text);
    return picture_finish(&picture, error);
}

/* Cells that no room reads may hold anything, and must not stretch the colour bar. */
static bool is_read(const Plan *plan, size_t cell) {
    const size_t cols = (size_t)plan->cols, row = cell / cols, col = cell % cols;
    const uint8_t *at = plan->interior + cell;
    return *at || (col > 0 && at[-1]) || (col + 1 < cols && at[1]) || (row > 0 && *(at - cols)) ||
           (row + 1 < (size_t)plan->rows && at[cols]);
}

static double temperature(const Plan *plan, size_t cell) {
    return cell_kind(plan, cell) == CELL_OUTSIDE ? NAN : plan->field[cell];
}

bool plot_field(const Plan *solved, const char *id, const Answer *answer, const Settings *settings,
                const char *path, Error *error) {
    double low = INFINITY, high = -INFINITY;
    for (size_t cell = 0; cell < (size_t)solved->rows * (size_t)solved->cols; cell++) {
        if (is_read(solved, cell)) {
            low = fmin(low, temperature(solved, cell));
            high = fmax(high, temperature(solved, cell));
        }
    }
    /* An even field still needs a range. */
    const double margin = high - low > 1e-6 * fmax(fabs(high), 1e-6) ? 0 : fmax(fabs(high) / 100, 1);
    Picture picture = {.path = path, .settings = settings};
    picture_begin(&picture, 760, 680);
    const Sentence when =
        sentence("after %lld sweep%s", (long long)answer->sweeps, text_plural((size_t)answer->sweeps));
    picture_title(&picture, "Building %s: mean %#.4g °C %s%s", id, answer->mean_temp,
                  settings->method == METHOD_STEADY ? "in the steady state" : when.text,
                  answer->stopped_by == STOPPED_CAP ? ", not converged" : "");
    /* Lightness rises all the way, so the order of the colours needs no colour vision. */
    buffer_printf(
        &picture.script,
        "set palette defined (0 '#151048', 1 '#54238a', 2 '#9c3587', 3 '#d9555c', 4 '#f7913d', 5 '#f9dc5c')\n"
        "set cbrange [%.17g:%.17g]\nset cblabel 'Temperature (°C)' offset 1\n",
        low - margin, high + margin);
    plot_image(&picture, solved, temperature, "");
    return picture_finish(&picture, error);
}
