/* A rank's solvers. Hiring has two steps, between which the ranks of a node exchange their views. */
#pragma once

#include "common/buffer.h"
#include "worker/deal.h"
#include "worker/solver.h"

typedef enum { WISH_AUTO, WISH_CPU, WISH_CUDA } DeviceWish;

/* NULL-terminated, in the order of the enumeration. */
extern const char *const device_wish_names[];

/* What the user asked for. */
typedef struct {
    DeviceWish device;
    const Kernel *kernel; /* on that device; NULL for the best */
    int threads;          /* 0 for the default */
    bool dedicated_master;
} Wish;

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    const Job *job;
    const Wish *wish;
    int rank, ranks;
    bool launched; /* by mpirun or its kin */

    char host[sizeof(WorkerInfo){0}.host];
    Buffer notes;  /* for the user, each ended by NUL; ranks that find the same say it in the same words */
    Error no_card; /* why this rank sees none */
    Event bell;
    Solver **solvers;
    int count;
} Crew;

void crew_init(Crew *crew);

/* Looks at what this rank has. `sample` is a building whose files rank 0 can see, or "": a rank that
 * cannot see them retires, with a note. */
void crew_survey(Crew *crew, const char *sample, View *view);

/* Opens this rank's share of its node, which may be nothing. Its own view is views[place]. */
bool crew_hire(Crew *crew, const View *views, int count, int place, Error *error);

void crew_close(Crew *crew);
