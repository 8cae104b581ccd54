#include "kernels/cpu/zone.h"

#include <stdlib.h>

#include "common/headroom.h"
#include "kernels/cpu/leap.h"
#include "kernels/math/leap.h"
#include "kernels/math/tally.h"

/* In sweeps. */
enum {
    FREEZE_TEST_EVERY = 128,
    SHORTEST_LEAP = 200, /* a shorter one would need nearly as many terms, and they cost more */
    QUICK_ZONE = 400,    /* to settle */
};

typedef enum { INTO_GRID, OUT_OF_GRID } Direction;

/* Copies the cells to or from `packed`, span after span; or if that is NULL, the plan's field. */
static bool copy_cells(Zone *zone, Direction direction, double *packed, const Task *task) {
    const Plan *plan = task->plan;
    for (int32_t k = 0; k < zone->grid.shape.span_count; k++) {
        const Span span = zone->spans[k];
        double *cells = packed ? packed : plan->field + (ptrdiff_t)span.row * plan->cols + span.begin;
        for (int colour = 0; colour < 2; colour++) {
            const ColourRun run = grid_run(&zone->grid, span, colour);
            double *to = direction == INTO_GRID ? run.cell : cells + run.skip;
            const double *from = direction == INTO_GRID ? cells + run.skip : run.cell;
            for (ptrdiff_t at = 0; at < run.length; at += 2)
                to[at] = from[at];
        }
        packed = packed ? packed + (span.end - span.begin) : NULL;
        if (!task_wanted(task))
            return false;
    }
    return true;
}

/* The step fills in the later halves of the newer colour's pairs, and spoils the earlier. */
static bool set_cells(Zone *zone, double *packed, const Task *task) {
    return copy_cells(zone, INTO_GRID, packed, task) && grid_repeat_step(&zone->grid, task) &&
           copy_cells(zone, INTO_GRID, packed, task);
}

bool zone_load(Zone *zone, const Task *task) {
    zone->now = (ZoneState){0};
    return set_cells(zone, NULL, task);
}

bool zone_store(Zone *zone, const Task *task) {
    return copy_cells(zone, OUT_OF_GRID, NULL, task);
}

bool zone_save(Zone *zone, const Task *task) {
    const size_t bytes = (size_t)zone->grid.shape.cells * sizeof *zone->saved_cells;
    if (!zone->saved_cells && headroom_allows(bytes))
        zone->saved_cells = malloc(bytes);
    if (!zone->saved_cells)
        return fail_memory(task->error);
    zone->saved = zone->now;
    return zone->now.frozen || copy_cells(zone, OUT_OF_GRID, zone->saved_cells, task);
}

bool zone_restore(Zone *zone, const Task *task) {
    zone->now = zone->saved;
    return zone->now.frozen || set_cells(zone, zone->saved_cells, task);
}

double zone_slowness(const Zone *zone) {
    /* Area over perimeter tells how far heat has to travel. The factor is 1.6 for a corridor, and 3.2 for
     * a square. */
    const double depth = (double)zone->grid.shape.cells / (double)zone->grid.wall_count;
    return 2.4 * depth * depth;
}

/* Compares bits, since a sweep may still turn -0 into 0. Gives up if the task is cancelled. */
static bool is_frozen(const Zone *zone, const Task *task) {
    for (int32_t k = 0; k < zone->grid.shape.span_count; k++) {
        for (int colour = 0; colour < 2; colour++) {
            const ColourRun run = grid_run(&zone->grid, zone->spans[k], colour);
            for (ptrdiff_t at = 0; at < run.length; at += 2) {
                const double next = 0.25 * run_neighbours(&run, at);
                if (next != run.cell[at] || !signbit(next) != !signbit(run.cell[at]))
                    return false;
            }
        }
        if (!task_wanted(task))
            return false;
    }
    return true;
}

static bool sweep_plainly(Zone *zone, int64_t sweep, const Task *task) {
    ZoneState *now = &zone->now;
    while (now->sweeps < sweep && !now->frozen) {
        const int64_t next_test = (now->sweeps / FREEZE_TEST_EVERY + 1) * FREEZE_TEST_EVERY;
        const int64_t until = sweep < next_test ? sweep : next_test;
        if (!grid_sweep(&zone->grid, until - now->sweeps, task))
            return false;
        now->sweeps = until;
        now->frozen = until == next_test && is_frozen(zone, task);
    }
    return true;
}

bool zone_gains_by_leaps(const Zone *zone) {
    return leap_sweeps_to_settle(zone->grid.shape.cells, zone->decay) > QUICK_ZONE;
}

/* Raises the zone's error bound to match. */
static bool leap_to(Zone *zone, int64_t sweep, const Task *task) {
    ZoneState *now = &zone->now;
    Grid *grid = &zone->grid;
    const int64_t settled = leap_sweeps_to_settle(grid->shape.cells, zone->decay);
    const int64_t until = sweep < settled ? sweep : settled, sweeps = until - now->sweeps;
    const bool leaps = sweeps >= SHORTEST_LEAP;
    if (!(leaps ? grid_leap(grid, sweeps, leap_distance(grid->shape.cells, zone->decay, now->sweeps), task)
                : grid_sweep(grid, sweeps, task)))
        return false;
    now->frozen = until == settled;
    if (leaps || now->frozen || now->error > 0)
        now->error = leap_error(until, zone->magnitude, now->frozen);
    return true;
}

bool zone_advance(Zone *zone, int64_t sweep, const Task *task) {
    ZoneState *now = &zone->now;
    if (sweep > now->sweeps && !now->frozen) {
        now->change.valid = false;
        if (!(zone->leaping ? leap_to(zone, sweep, task) : sweep_plainly(zone, sweep, task)))
            return false;
    }
    now->sweeps = sweep;
    return true;
}

bool zone_fall_back(Zone *zone, const Task *task) {
    const int64_t sweep = zone->now.sweeps;
    zone->leaping = false;
    task->answer->fallbacks += zone->rooms;
    return zone_load(zone, task) && zone_advance(zone, sweep, task);
}

static bool has_near_tie(const ColourRun *run, double error) {
    bool found = false;
    for (ptrdiff_t at = 0; at < run->length; at += 2)
        found |= leap_is_near_tie(run->cell[at], error);
    return found;
}

bool zone_confirm(Zone *zone, const Task *task) {
    const double error = zone->now.error;
    bool doubt = !leap_error_is_allowed(error, zone->magnitude);
    for (int32_t k = 0; error > 0 && !doubt && k < zone->grid.shape.span_count; k++) {
        for (int colour = 0; colour < 2; colour++) {
            const ColourRun run = grid_run(&zone->grid, zone->spans[k], colour);
            doubt |= has_near_tie(&run, error);
        }
        if (!task_wanted(task))
            return false;
    }
    return !doubt || zone_fall_back(zone, task);
}

static double run_change(const ColourRun *run, ptrdiff_t at) {
    return fabs(0.25 * run_neighbours(run, at) - run->cell[at]);
}

double zone_change_in(const Zone *zone, Span span) {
    double largest[2] = {0, 0};
    for (int colour = 0; colour < 2; colour++) {
        const ColourRun run = grid_run(&zone->grid, span, colour);
        for (ptrdiff_t at = 0; at < run.length; at += 2) {
            const double change = run_change(&run, at);
            largest[colour] = change > largest[colour] ? change : largest[colour];
        }
    }
    return largest[0] > largest[1] ? largest[0] : largest[1];
}

static double sum_squares(const Zone *zone, Span span, double scale) {
    double sum = 0;
    for (int colour = 0; colour < 2; colour++) {
        const ColourRun run = grid_run(&zone->grid, span, colour);
        for (ptrdiff_t at = 0; at < run.length; at += 2) {
            const double scaled = run_change(&run, at) * scale;
            sum += scaled * scaled;
        }
    }
    return sum;
}

bool zone_measure(Zone *zone, const Task *task) {
    if (zone->now.change.valid)
        return true;
    const bool by_change = task->settings->stop == STOP_CHANGE;
    const double scale = tally_scale(zone->magnitude); /* keeps the squares that matter from underflowing */
    double squares = 0;
    Change change = {.witness = zone->spans[0], .valid = true};
    for (const Span *span = zone->spans; span < zone->spans + zone->grid.shape.span_count; span++) {
        const double largest = by_change ? zone_change_in(zone, *span) : 0;
        if (largest > change.largest) {
            change.largest = largest;
            change.witness = *span;
        }
        squares += by_change ? 0 : sum_squares(zone, *span, scale);
        if (!task_wanted(task))
            return false;
    }
    change.norm = sqrt(squares) / scale;
    zone->now.change = change;
    return true;
}

bool zone_add_residual(const Zone *zone, uint64_t *total, const Task *task) {
    for (int32_t k = 0; k < zone->grid.shape.span_count && *total < RESIDUAL_FULL; k++) {
        for (int colour = 0; colour < 2; colour++) {
            const ColourRun run = grid_run(&zone->grid, zone->spans[k], colour);
            for (ptrdiff_t at = 0; at < run.length; at += 2)
                *total = residual_add(
                    *total, residual_term(run_neighbours(&run, at), run.cell[at], task->settings->tol));
        }
        if (!task_wanted(task))
            return false;
    }
    return true;
}
