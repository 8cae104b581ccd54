/* Each room's equations A u = b (4u less its neighbours is 0) are solved by conjugate gradients,
 * preconditioned by a multigrid cycle. The error is proven apart from all that, from the residual:
 *
 * A's inverse has no negative entry. In a room whose box is m cells across, the parabola
 * p(i) = i (m + 1 - i) / 2 has A p >= 1 in every cell. So a residual of at most r leaves an error of at
 * most r max(p) = r (m + 1)² / 8. That factor is the room's `gain`.
 *
 * Merely rounding u to float64 leaves a residual that the gain would magnify a millionfold. So the
 * solution is held as field + correction, to twice the precision, and its residual is summed without
 * loss. The field's error is then at most gain × residual + the largest correction. */
#include "kernels/cpu/steady.h"

#include <float.h>
#include <math.h>

#include "kernels/cpu/steady_levels.h"

/* Half of float64's last place, relative to the number. */
#define ROUNDING (DBL_EPSILON / 2)

typedef struct {
    const Task *task;
    const Room *room;
    const Levels *levels;
    const Level *level;      /* the finest; its `heat` is the residual times `scale` */
    double coldest, warmest; /* of the walls; the solution lies between them */
    double magnitude, gain;
    double scale; /* a power of two that keeps products clear of overflow and underflow */
    int32_t iterations;
} Problem;

static double larger(double one, double other) {
    return one > other ? one : other;
}

static double smaller(double one, double other) {
    return one < other ? one : other;
}

/* The rounded sum; what rounding lost is added to `lost` (Knuth's two-sum). */
static double add_exactly(double one, double other, double *lost) {
    const double sum = one + other, part = sum - one;
    *lost += (one - (sum - part)) + (other - part);
    return sum;
}

/* The plan's field, from the first column of the room's box in the span's row. */
static double *field_row(const Problem *problem, const Span *span) {
    const Plan *plan = problem->task->plan;
    return plan->field + (ptrdiff_t)(problem->room->top + span->row) * plan->cols + problem->room->left;
}

static bool in_plan(const Plan *plan, ptrdiff_t row, ptrdiff_t col) {
    return row >= 0 && row < plan->rows && col >= 0 && col < plan->cols;
}

static double temperature(const Plan *plan, ptrdiff_t row, ptrdiff_t col) {
    return in_plan(plan, row, col) ? plan->field[row * plan->cols + col] : 0;
}

static void note_wall(Problem *problem, ptrdiff_t row, ptrdiff_t col) {
    const Plan *plan = problem->task->plan;
    if (in_plan(plan, row, col) && plan->interior[row * plan->cols + col])
        return;
    problem->coldest = smaller(problem->coldest, temperature(plan, row, col));
    problem->warmest = larger(problem->warmest, temperature(plan, row, col));
}

static Problem pose(const Task *task, const Room *room, const Levels *levels) {
    Problem problem = {task, room, levels, levels->level, .coldest = INFINITY, .warmest = -INFINITY};
    for (const Span *span = room->spans; span < room->spans + room->span_count && task_wanted(task); span++) {
        note_wall(&problem, span->row, span->begin - 1);
        note_wall(&problem, span->row, span->end);
        for (ptrdiff_t col = span->begin; col < span->end; col++) {
            note_wall(&problem, span->row - 1, col);
            note_wall(&problem, span->row + 1, col);
        }
    }
    const double across = smaller(room->rows, room->cols) + 1;
    problem.gain = across * across / 8;
    problem.magnitude = larger(fabs(problem.coldest), fabs(problem.warmest));
    int exponent;
    frexp(larger(problem.magnitude, DBL_MIN), &exponent);
    problem.scale = ldexp(1, -exponent);
    return problem;
}

static void confine_field(const Problem *problem, double least, double most) {
    const Level *level = problem->level;
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        double *field = field_row(problem, span);
        for (ptrdiff_t col = span->begin; col < span->end; col++)
            field[col] = smaller(larger(field[col], least), most);
    }
}

/* Moves all that it can of the correction into the field. Returns the largest remainder. */
static double absorb_correction(const Problem *problem) {
    const Level *level = problem->level;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++) {
        double *field = field_row(problem, span),
               *correction = problem->levels->correction + level_row(level, span);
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
static double measure_residual(const Problem *problem) {
    const Plan *plan = problem->task->plan;
    const Level *level = problem->level;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t k = span->begin; k < span->end; k++) {
            const ptrdiff_t row = problem->room->top + span->row, col = problem->room->left + k;
            const double *correction = problem->levels->correction + level_row(level, span) + k;
            double small = level_neighbours(correction, level->pitch) - 4 * *correction;
            double sum = -4 * plan->field[row * plan->cols + col];
            sum = add_exactly(sum, temperature(plan, row, col - 1), &small);
            sum = add_exactly(sum, temperature(plan, row, col + 1), &small);
            sum = add_exactly(sum, temperature(plan, row - 1, col), &small);
            sum = add_exactly(sum, temperature(plan, row + 1, col), &small);
            level->heat[level_row(level, span) + k] = (sum + small) * problem->scale;
            largest = larger(largest, fabs(sum + small));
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
static double step(const Problem *problem, double length) {
    const Level *level = problem->level;
    double *restrict correction = problem->levels->correction, *restrict heat = level->heat;
    const double *direction = problem->levels->direction, *response = level->response;
    const double unscaled = length / problem->scale;
    double largest = 0;
    for (const Span *span = level->begin; level_visits(level, span); span++)
        for (ptrdiff_t at = level_row(level, span) + span->begin; at < level_row(level, span) + span->end;
             at++) {
            correction[at] += unscaled * direction[at];
            heat[at] -= length * response[at];
            largest = larger(largest, fabs(heat[at]));
        }
    return largest / problem->scale;
}

/* Conjugate gradients, until the residual seems to be `goal` or less. */
static void improve(Problem *problem, double goal) {
    const Level *level = problem->level;
    double *direction = problem->levels->direction;
    double last_energy = INFINITY;
    while (problem->iterations < problem->task->settings->max_sweeps) {
        problem->iterations++;
        levels_cycle(problem->levels);
        const double energy = dot(level, level->heat, level->response);
        turn(level, direction, energy / last_energy);
        const double curvature = dot(level, direction, level->response);
        if (!(energy > 0 && curvature > 0) || step(problem, energy / curvature) <= goal)
            return;
        last_energy = energy;
    }
}

/* Returns whether the field is proven to be within the tolerance. */
static bool converge(Problem *problem) {
    const double tol = problem->task->settings->tol, grain = ROUNDING * problem->magnitude;
    /* The residual's small part is under 40 grains, and is rounded a dozen times. */
    const double doubt = 512 * ROUNDING * grain;
    const double wanted = larger(tol - grain, grain / 4) / problem->gain;
    for (double last_residual = INFINITY;;) {
        const double remainder = absorb_correction(problem), residual = measure_residual(problem);
        if ((problem->gain * (residual + doubt) + remainder) * (1 + 8 * ROUNDING) < tol)
            return true;
        if (residual <= 0.9 * wanted || !(residual < last_residual / 2))
            return false;
        /* One run of conjugate gradients drifts from the true residual after some 14 digits. */
        improve(problem, larger(0.8 * wanted, 1e-14 * residual));
        last_residual = residual;
    }
}

static bool solve_room(const Task *task, const Room *room, Levels *levels) {
    levels_enter(levels, room, task);
    Problem problem = pose(task, room, levels);
    const double middle = (problem.coldest + problem.warmest) / 2;
    confine_field(&problem, middle, middle);
    const bool proven = problem.coldest == problem.warmest || converge(&problem);
    /* This can only bring a cell nearer, and a room between walls of 15 and 25 has none below 15. */
    confine_field(&problem, problem.coldest, problem.warmest);
    levels_leave(levels);

    Answer *answer = task->answer;
    answer->sweeps = problem.iterations > answer->sweeps ? problem.iterations : answer->sweeps;
    answer->updates += problem.iterations * room->cells;
    return proven;
}

static bool still_wanted(const void *task) {
    return task_wanted(task);
}

bool steady_solve(const Task *task) {
    Rooms rooms = {.wanted = still_wanted, .context = task};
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
