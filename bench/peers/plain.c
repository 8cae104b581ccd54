/* The loop that a C programmer would write first, left to the compiler to vectorise for this very
 * processor. Its arguments and output are those of the peers in Python (frame.py). */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/plan.h"
#include "common/row.h"

typedef struct {
    int begin, end;
} Stretch;

/* The plan inside its ring of zeros, and the stretches of its rows that are interior. */
typedef struct {
    double *now, *next;
    Stretch *stretches;
    int pitch, count;
} Floor;

static void lay_out(Floor *floor, const Plan *plan) {
    for (int row = 0; row < plan->rows; row++)
        for (int col = 0; col < plan->cols; col++) {
            const int from = row * plan->cols + col, at = (row + 1) * floor->pitch + col + 1;
            floor->now[at] = floor->next[at] = plan->field[from];
            if (!plan->interior[from])
                continue;
            if (floor->count == 0 || floor->stretches[floor->count - 1].end != at)
                floor->stretches[floor->count++].begin = at;
            floor->stretches[floor->count - 1].end = at + 1;
        }
}

/* Returns the largest change. */
static double sweep(Floor *floor) {
    double *now = floor->now, *next = floor->next, largest = 0;
    const int pitch = floor->pitch;
    for (const Stretch *stretch = floor->stretches; stretch < floor->stretches + floor->count; stretch++) {
#pragma omp simd reduction(max : largest)
        for (int at = stretch->begin; at < stretch->end; at++) {
            const double value = 0.25 * (((now[at - 1] + now[at + 1]) + now[at - pitch]) + now[at + pitch]);
            const double change = fabs(value - now[at]);
            largest = change > largest ? change : largest;
            next[at] = value;
        }
    }
    floor->now = next;
    floor->next = now;
    return largest;
}

static void print_answer(const Floor *floor, int sweeps, double cells) {
    double sum = 0, squares = 0, above = 0, below = 0;
    for (int k = 0; k < floor->count; k++)
        for (int at = floor->stretches[k].begin; at < floor->stretches[k].end; at++)
            sum += floor->now[at];
    for (int k = 0; k < floor->count; k++)
        for (int at = floor->stretches[k].begin; at < floor->stretches[k].end; at++) {
            squares += (floor->now[at] - sum / cells) * (floor->now[at] - sum / cells);
            above += floor->now[at] > WARM_ABOVE;
            below += floor->now[at] < COLD_BELOW;
        }
    printf("%d %.17g %.17g %.17g %.17g\n", sweeps, sum / cells, sqrt(squares / cells), above / cells * 100,
           below / cells * 100);
}

static bool solve(const Plan *plan, const Settings *settings, Error *error) {
    const size_t size = (size_t)(plan->rows + 2) * (size_t)(plan->cols + 2);
    Floor floor = {calloc(size, sizeof(double)), calloc(size, sizeof(double)),
                   calloc((size_t)plan->cells, sizeof(Stretch)), plan->cols + 2};
    const bool allocated = floor.now && floor.next && floor.stretches;
    if (allocated) {
        lay_out(&floor, plan);
        int sweeps = 1;
        while (sweep(&floor) >= settings->tol && sweeps < settings->max_sweeps)
            sweeps++;
        print_answer(&floor, sweeps, (double)plan->cells);
    }
    free(floor.now);
    free(floor.next);
    free(floor.stretches);
    return allocated || fail_memory(error);
}

int main(int argc, char **argv) {
    FILE *ids = argc == 3 ? fopen(argv[2], "r") : NULL;
    if (!ids) {
        fprintf(stderr, "usage: plain DATA IDS\n");
        return EXIT_FAILURE;
    }
    const Settings settings = settings_default(METHOD_JACOBI, STOP_CHANGE);
    const double start = clock_now();
    Plan plan = {0};
    Error error;
    bool solved = true;
    for (char id[1024]; solved && fgets(id, sizeof id, ids);) {
        id[strcspn(id, "\n")] = '\0';
        solved = plan_load(&plan, argv[1], id, &settings, &error) && solve(&plan, &settings, &error);
    }
    plan_free(&plan);
    fclose(ids);
    if (solved)
        printf("%.6f\n", clock_now() - start);
    else
        fprintf(stderr, "%s\n", error.message);
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
