/* Passes over a grid's cells that are not steps: copying, measuring and the like. */
#include "kernels/cpu/grid.h"
#include "kernels/cpu/team.h"

enum { PART_CELLS = 8192, MOST_PARTS = 128 };

typedef struct {
    const Grid *grid;
    SpanVisitor *visit;
    const void *context;
    int32_t parts;
    SpanTotals *totals; /* of each part */
} SpanPass;

static void add_totals(SpanTotals *totals, SpanTotals more) {
    totals->sum += more.sum;
    if (more.largest > totals->largest) {
        totals->largest = more.largest;
        totals->where = more.where;
    }
}

static bool visit_part(void *context, int32_t part, const Task *task) {
    SpanPass *pass = context;
    const Room *shape = &pass->grid->shape;
    const Span *end = shape->spans + (int64_t)shape->span_count * (part + 1) / pass->parts;
    SpanTotals totals = {.where = shape->spans[0]};
    for (const Span *span = shape->spans + (int64_t)shape->span_count * part / pass->parts; span < end;
         span++) {
        const double value = pass->visit(pass->grid, *span, pass->context);
        add_totals(&totals, (SpanTotals){.sum = value, .largest = value, .where = *span});
        if (!task_wanted(task))
            return false;
    }
    pass->totals[part] = totals;
    return true;
}

bool grid_visit(const Grid *grid, SpanVisitor *visit, const void *context, SpanTotals *totals,
                const Task *task) {
    const int64_t parts = grid->shape.cells / PART_CELLS + 1;
    SpanTotals of_parts[MOST_PARTS];
    SpanPass pass = {grid, visit, context, parts < MOST_PARTS ? (int32_t)parts : MOST_PARTS, of_parts};
    if (!team_share(task, pass.parts, visit_part, &pass))
        return false;
    for (int32_t part = 1; part < pass.parts; part++)
        add_totals(&pass.totals[0], pass.totals[part]);
    if (totals)
        *totals = pass.totals[0];
    return true;
}
