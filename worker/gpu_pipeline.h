/* The inside of a solver that is a GPU.
 *
 *     tasks --load--> backlog --launch--> solved --save--> outcomes
 *                        ^-------'  unfinished
 *
 * Each arrow is a chore, done by whichever thread is free. There is a limit to how many do each kind at
 * once, and one thread is always kept idle to start the next. A thread that is stuck in a file cannot be
 * interrupted, so it merely stops counting towards its limit, and whoever leaves last frees the solver.
 *
 * Cancelling starts a new epoch. Whatever belongs to an earlier one is dropped by the thread that has it. */
#pragma once

#include "kernels/cuda/gpu.h"
#include "worker/gpu_batch.h"
#include "worker/outcome.h"

/* A building from its loading to its row. */
typedef struct Building {
    struct Building *next;
    Task *task;
    uint32_t epoch;
    Row row;
    Entry entry;
    double since;    /* when it joined the backlog */
    double launched; /* for the first time, or 0 */
    /* Only if the field is to be saved: */
    Plan plan;
    Image image;
    size_t host_bytes; /* their part of the pipeline's */
} Building;

typedef struct {
    Building *first, *last;
} Line;

typedef enum { CHORE_NONE, CHORE_LOAD, CHORE_LAUNCH, CHORE_SAVE } Chore;

/* A thread. */
typedef struct Hand {
    struct Hand *next;
    struct Pipeline *pipeline;
    Chore chore;
    uint32_t epoch;    /* of that chore */
    int stream;        /* of a launch */
    double file_since; /* when it began to wait for a file; infinite if it is not */
    /* What it is loading: */
    Plan plan;
    Image image;
    size_t host_bytes;
} Hand;

typedef struct Pipeline {
    Solver base;
    Job job;
    bool tiled;
    int loaders;
    Batching batching;
    Event *bell;
    Gpu *gpu; /* only for threads that count in `on_card` */

    pthread_mutex_t lock;   /* guards all below, and each hand's first five fields */
    pthread_cond_t wanted;  /* for idle hands */
    pthread_cond_t changed; /* for those that wait for memory, and for closing */
    Hand *hands;
    int holders; /* the owner, and every thread that has not left */
    int on_card; /* hands that may call the card */
    uint32_t epoch;
    bool closing, broken;
    Error fault;

    TaskQueue tasks;
    Line waiting;
    Backlog backlog; /* describes `waiting` */
    Line solved;
    OutcomeQueue outcomes;

    size_t host_bytes; /* promised to plans that are being loaded or kept */
    int residents;     /* buildings that have, or are asking for, memory on the card */
    uint64_t releases; /* of that memory, so far */
    int starved;       /* hands that wait for either kind of memory */
} Pipeline;

/* All below are called with the lock, and the chores let go of it meanwhile. */

void chore_load(Hand *hand);
void chore_launch(Hand *hand);
void chore_save(Hand *hand);

/* Frees a building and all its memory. The caller counts in `on_card`, unless it has none there. */
void building_drop(Pipeline *pipeline, Building *building);

void line_append(Line *line, Building *building);
Building *line_pop(Line *line);

/* Takes over an open card. Of gpu_solver_open()'s arguments, `options` has the rest. */
Solver *pipeline_open(Gpu *gpu, const Job *job, const Kernel *kernel, const GpuOptions *options, Event *bell,
                      Error *error);
