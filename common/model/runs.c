#include "common/model/runs.h"

#include <math.h>
#include <string.h>

#include "common/random.h"

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A plan's hash is a sum over its runs. Result files and packs record it, so this recipe never changes. */
static uint64_t hash_run(CellRun run) {
    return random_mix(random_mix(2 * (uint64_t)run.end + run.interior) + bits_of(run.value));
}

static void finish_hash(Plan *plan, uint64_t sum) {
    const uint64_t hash = random_mix(sum + random_mix((uint64_t)plan->rows << 32 | (uint64_t)plan->cols));
    plan->hash = hash ? hash : 1;
}

void plan_hash_runs(Plan *plan) {
    uint64_t sum = 0;
    for (size_t k = 0; k < plan_run_count(plan); k++)
        sum += hash_run(plan_runs(plan)[k]);
    finish_hash(plan, sum);
}

/* Most cells go by eight at a time, in the 16-byte vectors that every processor has. */
static size_t run_end(const Plan *plan, size_t begin, size_t size) {
    typedef uint64_t CellPair __attribute__((vector_size(16), aligned(8), may_alias));
    const uint64_t bits = bits_of(plan->field[begin]);
    const uint8_t interior = plan->interior[begin];
    const CellPair both = {bits, bits};
    size_t at = begin + 1;
    for (; at + 8 <= size; at += 8) {
        const CellPair *cells = (const CellPair *)(plan->field + at);
        const CellPair differences =
            ((cells[0] ^ both) | (cells[1] ^ both)) | ((cells[2] ^ both) | (cells[3] ^ both));
        uint64_t mask;
        memcpy(&mask, plan->interior + at, sizeof mask);
        if (differences[0] | differences[1] | (mask ^ interior * UINT64_C(0x0101010101010101)))
            break;
    }
    while (at < size && bits_of(plan->field[at]) == bits && plan->interior[at] == interior)
        at++;
    return at;
}

void plan_find_runs(Plan *plan) {
    enum { BATCH = 256 };
    const size_t size = (size_t)plan->rows * (size_t)plan->cols, limit = runs_limit(plan->rows, plan->cols);
    buffer_clear(&plan->runs);
    uint64_t sum = 0;
    size_t total = 0;
    for (size_t at = 0; at < size;) {
        CellRun batch[BATCH];
        size_t count = 0;
        for (; count < BATCH && at < size; at = batch[count++].end) {
            batch[count] = (CellRun){.end = (uint32_t)run_end(plan, at, size),
                                     .interior = plan->interior[at],
                                     .value = plan->field[at]};
            sum += hash_run(batch[count]);
        }
        if ((total += count) <= limit)
            buffer_append(&plan->runs, batch, count * sizeof *batch);
    }
    if (total > limit || plan->runs.failed) /* the grid serves as well */
        buffer_free(&plan->runs);
    finish_hash(plan, sum);
}

bool plan_expand(Plan *plan, Error *error) {
    if (plan->runs_only) {
        if (!plan_allocate_grid(plan, error))
            return false;
        size_t at = 0;
        for (const CellRun *run = plan_runs(plan); run < plan_runs(plan) + plan_run_count(plan); run++) {
            memset(plan->interior + at, (int)run->interior, run->end - at);
            for (const CellRun same = *run; at < same.end; at++)
                plan->field[at] = same.value;
        }
    }
    plan->runs_only = false;
    buffer_clear(&plan->runs);
    return true;
}

/* Whether any cell from `begin` up to `end` is interior. Either may lie beyond the grid. */
static bool any_interior(const Plan *plan, int64_t begin, int64_t end) {
    const CellRun *runs = plan_runs(plan);
    const size_t count = plan_run_count(plan);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (runs[middle].end <= begin)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && (low > 0 ? runs[low - 1].end : 0) < end; low++)
        if (runs[low].interior)
            return true;
    return false;
}

static bool run_is_read(const Plan *plan, size_t number) {
    const CellRun *run = plan_runs(plan) + number;
    const int64_t begin = number > 0 ? run[-1].end : 0, end = run->end, cols = plan->cols;
    return run->interior || (begin % cols > 0 && run[-1].interior) || (end % cols > 0 && run[1].interior) ||
           any_interior(plan, begin - cols, end - cols) || any_interior(plan, begin + cols, end + cols);
}

/* False if the plan cannot be solved. */
static bool inspect_runs(Plan *plan) {
    plan->cells = 0;
    plan->magnitude = 0;
    const CellRun *runs = plan_runs(plan);
    for (size_t k = 0, begin = 0; k < plan_run_count(plan); begin = runs[k++].end) {
        plan->cells += runs[k].interior ? (int64_t)(runs[k].end - begin) : 0;
        const double size = fabs(runs[k].value);
        if (size <= plan->magnitude || !run_is_read(plan, k))
            continue;
        if (!(size <= TEMPERATURE_LIMIT))
            return false;
        plan->magnitude = size;
    }
    return plan->cells > 0;
}

static uint8_t wall_kind(bool interior, double value) {
    return (uint8_t)(!interior * ((value == WARM_WALL) * WALLS_WARM + (value == COLD_WALL) * WALLS_COLD));
}

/* Returns the kinds that it found. Neighbouring runs may be equal afterwards, which only the hash would mind.
 */
static unsigned set_walls_of_runs(Plan *plan, const Settings *settings) {
    CellRun *runs = (CellRun *)plan->runs.data;
    unsigned walls = 0;
    for (size_t k = 0; k < plan_run_count(plan); k++) {
        const uint8_t kind = wall_kind(runs[k].interior, runs[k].value);
        walls |= runs[k].replaced = kind;
        runs[k].value = kind == WALLS_WARM   ? settings->warm_wall
                        : kind == WALLS_COLD ? settings->cold_wall
                                             : runs[k].value;
    }
    return walls;
}

/* Before any wall is replaced. */
static bool note_walls(Plan *plan, Error *error) {
    const size_t size = (size_t)plan->rows * (size_t)plan->cols;
    uint8_t *kinds = buffer_extend(&plan->replaced, size);
    if (!kinds)
        return fail_memory(error);
    const CellRun *runs = plan_runs(plan);
    size_t at = 0;
    for (size_t k = 0; k < plan_run_count(plan); at = runs[k++].end)
        memset(kinds + at, wall_kind(runs[k].interior, runs[k].value), runs[k].end - at);
    for (; at < size; at++) /* a grid alone */
        kinds[at] = wall_kind(plan->interior[at], plan->field[at]);
    return true;
}

bool plan_prepare(Plan *plan, const Settings *settings, const char *domain_name, const char *interior_name,
                  Error *error) {
    buffer_clear(&plan->replaced);
    if (settings->rooms && settings_change_walls(settings) && !note_walls(plan, error))
        return false;
    if (!plan->runs_only)
        plan_set_walls(plan, settings->warm_wall, settings->cold_wall);
    if (plan_run_count(plan) > 0) {
        plan->walls_replaced = settings_change_walls(settings) ? set_walls_of_runs(plan, settings) : 0;
        if (inspect_runs(plan))
            return true;
    }
    /* A faulty plan comes this way too, since the grid's checks can say where the fault is. */
    return plan_expand(plan, error) && plan_count_cells(plan, interior_name, error) &&
           plan_find_magnitude(plan, domain_name, error);
}
