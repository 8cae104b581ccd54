/* Each room's equations A u = b (4u less its neighbours is 0) are solved by conjugate gradients,
 * preconditioned by a multigrid cycle. The error is proven apart from all that, as
 * kernels/math/steady.h explains. The solution is held as field + correction, to twice the precision. */
#include "kernels/cpu/steady/steady.h"

#include <float.h>
#include <math.h>

#include "kernels/cpu/steady/levels.h"
#include "kernels/math/steady.h"

typedef struct {
    const Task *task;
    const Room *room;
    const Levels *levels;
    const Level *level;      /* the finest; its `heat` is the residual times `scale` */
    double coldest, warmest; /* of the walls; the solution lies between them */
    double magnitude, gain;
    double scale; /* a power of two that keeps products clear of overflow and underflow */
    int32_t iterations;
} RoomSystem;

static double larger(double one, double other) {
    return one > other ? one : other;
}

static double smaller(double one, double other) {
    return one < other ? one : other;
}

/* The plan's field, from the first column of the room's box in the span's row. */
static double *field_row(const RoomSystem *system, const Span *span) {
    const Plan *plan = system->task->plan;
    return plan->field + (ptrdiff_t)(system->room->top + span->row) * plan->cols + system->room->left;
}

static bool in_plan(const Plan *plan, ptrdiff_t row, ptrdiff_t col) {
    return row >= 0 && row < plan->rows && col >= 0 && col < plan->cols;
}

static double temperature(const Plan *plan, ptrdiff_t row, ptrdiff_t col) {
    return in_plan(plan, row, col) ? plan->field[row * plan->cols + col] : 0;
}

static void note_wall(RoomSystem *system, ptrdiff_t row, ptrdiff_t col) {
    const Plan *plan = system->task->plan;
    if (in_plan(plan, row, col) && plan->interior[row * plan->cols + col])
        return;
    system->coldest = smaller(system->coldest, temperature(plan, row, col));
    system->warmest = larger(system->warmest, temperature(plan, row, col));
}

static RoomSystem pose(const Task *task, const Room *room, const Levels *levels) {
    RoomSystem system = {task, room, levels, levels->level, .coldest = INFINITY, .warmest = -INFINITY};
    for (const Span *span = room->spans; span < room->spans + room->span_count && task_wanted(task); span++) {
        note_wall(&system, span->row, span->begin - 1);
        note_wall(&system, span->row, span->end);
        for (ptrdiff_t col = span->begin; col < span->end; col++) {
            note_wall(&system, span->row - 1, col);
            note_wall(&system, span->row + 1, col);
        }
    }
    system.gain = steady_gain(room->rows, room->cols);
    system.magnitude = larger(fabs(system.coldest), fabs(system.warmest));
    int exponent;
    frexp(larger(system.magnitude, DBL_MIN), &exponent);
    system.scale = ldexp(1, -exponent);
    return system;
}

static void confine_field(const RoomSystem *system, double least, double most) {
    const Level *level = system->level;
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        double *field = field_row(system, span);
        for (ptrdiff_t col = span->begin; col < span->end; col++)
            field[col] = smaller(larger(field[col], least), most);
    }
}

/* Moves all that it can of the correction into the field. Returns the largest remainder. */
static double absorb_correction(const RoomSystem *system) {
    const Level *level = system->level;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        double *field = field_row(system, span),
               *correction = system->levels->correction + level_row(level, span);
        for (ptrdiff_t col = span->begin; col < span->end; col++) {
            double remainder = 0;
            field[col] = add_exactly(field[col], correction[col], &remainder);
            correction[col] = remainder;
            largest = larger(largest, fabs(remainder));
        }
    }
    return largest;
}

/* Stores the residual of field + correction, and returns its largest magnitude. */
static double measure_residual(const RoomSystem *system) {
    const Plan *plan = system->task->plan;
    const Level *level = system->level;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t k = span->begin; k < span->end; k++) {
            const ptrdiff_t row = system->room->top + span->row, col = system->room->left + k;
            const double *correction = system->levels->correction + level_row(level, span) + k;
            const double residual =
                steady_residual(plan->field[row * plan->cols + col], temperature(plan, row, col - 1),
                                temperature(plan, row, col + 1), temperature(plan, row - 1, col),
                                temperature(plan, row + 1, col),
                                level_neighbours(correction, level->pitch) - 4 * *correction);
            level->heat[level_row(level, span) + k] = residual * system->scale;
            largest = larger(largest, fabs(residual));
        }
    return largest;
}

/* Four running sums, since one would wait on itself and the compiler may not reorder it. */
static double dot(const Level *level, const double *one, const double *other) {
    double sums[4] = {0};
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        ptrdiff_t at = level_row(level, span) + span->begin;
        const ptrdiff_t end = level_row(level, span) + span->end;
        for (; at + 4 <= end; at += 4)
            for (int k = 0; k < 4; k++)
                sums[k] += one[at + k] * other[at + k];
        for (; at < end; at++)
            sums[0] += one[at] * other[at];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The new direction is the cycle's response plus `kept` of the old. `response` then takes A times it. */
static void turn(const Level *level, double *restrict direction, double kept) {
    double *restrict response = level->response;
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t at = level_row(level, span) + span->begin; at < level_row(level, span) + span->end;
             at++)
            direction[at] = response[at] + kept * direction[at];
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t at = level_row(level, span) + span->begin; at < level_row(level, span) + span->end;
             at++)
            response[at] = 4 * direction[at] - level_neighbours(direction + at, level->pitch);
}

/* Goes `length` along the direction. Returns the largest residual as the recurrence has it. */
static double step(const RoomSystem *system, double length) {
    const Level *level = system->level;
    double *restrict correction = system->levels->correction, *restrict heat = level->heat;
    const double *direction = system->levels->direction, *response = level->response;
    const double unscaled = length / system->scale;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t at = level_row(level, span) + span->begin; at < level_row(level, span) + span->end;
             at++) {
            correction[at] += unscaled * direction[at];
            heat[at] -= length * response[at];
            largest = larger(largest, fabs(heat[at]));
        }
    return largest / system->scale;
}

/* Conjugate gradients, until the residual seems to be `goal` or less. */
static void improve(RoomSystem *system, double goal) {
    const Level *level = system->level;
    double *direction = system->levels->direction;
    double last_energy = INFINITY;
    while (system->iterations < system->task->settings->max_sweeps) {
        system->iterations++;
        levels_cycle(system->levels);
        const double energy = dot(level, level->heat, level->response);
        turn(level, direction, energy / last_energy);
        const double curvature = dot(level, direction, level->response);
        if (!(energy > 0 && curvature > 0) || step(system, energy / curvature) <= goal)
            return;
        last_energy = energy;
    }
}

/* Returns whether the field is proven to be within the tolerance. */
static bool converge(RoomSystem *system) {
    const double tol = system->task->settings->tol, grain = UNIT_ROUNDOFF * system->magnitude;
    const double wanted = larger(tol - grain, grain / 4) / system->gain;
    for (double last_residual = INFINITY;;) {
        const double remainder = absorb_correction(system), residual = measure_residual(system);
        if (steady_is_proven(system->gain, residual, remainder, system->magnitude, tol))
            return true;
        if (residual <= 0.9 * wanted || !(residual < last_residual / 2))
            return false;
        /* One run of conjugate gradients drifts from the true residual after some 14 digits. */
        improve(system, larger(0.8 * wanted, 1e-14 * residual));
        last_residual = residual;
    }
}

static bool solve_room(const Task *task, const Room *room, Levels *levels) {
    levels_enter(levels, room, task);
    RoomSystem system = pose(task, room, levels);
    const double middle = (system.coldest + system.warmest) / 2;
    confine_field(&system, middle, middle);
    const bool proven = system.coldest == system.warmest || converge(&system);
    /* This can only bring a cell nearer, and a room between walls of 15 and 25 has none below 15. */
    confine_field(&system, system.coldest, system.warmest);
    levels_leave(levels);

    Answer *answer = task->answer;
    answer->sweeps = system.iterations > answer->sweeps ? system.iterations : answer->sweeps;
    answer->updates += system.iterations * room->cells;
    return proven;
}

bool steady_solve(const Task *task) {
    Rooms rooms = {.cancel = task->cancel};
    Levels levels = {0};
    Answer *answer = task->answer;
    answer->sweeps = answer->updates = 0;
    answer->stopped_by = STOPPED_TOLERANCE;
    const bool ready =
        rooms_find(&rooms, task->plan, task->error) && levels_open(&levels, &rooms, task->error);
    for (int32_t k = 0; ready && k < rooms.count && task_wanted(task); k++)
        if (!solve_room(task, &rooms.room[k], &levels))
            answer->stopped_by = STOPPED_CAP;
    levels_close(&levels);
    rooms_free(&rooms);
    return ready && task_wanted(task);
}
