/* A floorplan: DATA/{id}_domain.npy, the starting temperatures, and DATA/{id}_interior.npy, the
 * cells to solve. Everything outside the grid reads as 0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "common/files.h"
#include "common/ids.h"
#include "common/settings.h"

/* 16384 × 16384, in any shape. The exact sums of kernels/tally.h rely on this bound. */
#define PLAN_CELL_LIMIT ((int64_t)1 << 28)

/* A zeroed Plan is empty. Loading into one that was used before reuses its memory. */
typedef struct {
    int rows, cols;
    double *field;     /* rows × cols, by rows. Cells that no room reads may hold anything, NaN too */
    uint8_t *interior; /* rows × cols, each 0 or 1 */
    int64_t cells;     /* in the interior; at least 1 */
    double magnitude;  /* the largest that an interior cell holds or reads */
    size_t capacity;   /* cells allocated */
} Plan;

#define PLAN_DOMAIN_SUFFIX "_domain.npy"
#define PLAN_INTERIOR_SUFFIX "_interior.npy"
#define PLAN_FIELD_SUFFIX "_field.npy"

typedef struct {
    Path domain, interior;
} PlanPaths;

/* Fails if the ID can name no plan. */
bool plan_paths(PlanPaths *paths, const char *folder, const char *id, Error *error);

/* Checks the ID, reads and checks both files, and gives the walls the temperatures in `settings`.
 * The error names the file, the cause and the remedy. Blocks for as long as the files do. */
bool plan_load(Plan *plan, const char *folder, const char *id, const Settings *settings, Error *error);

/* Fails if either file is a pipe or a device, on which plan_load() could wait for ever. */
bool plan_check_files(const char *folder, const char *id, Error *error);

/* To build a plan in memory: plan_resize(), fill both arrays, then plan_inspect(), which sets
 * `cells` and `magnitude` or says why the plan, called `name` in the message, cannot be solved. */
bool plan_resize(Plan *plan, int rows, int cols, Error *error);
bool plan_inspect(Plan *plan, const char *name, Error *error);

/* Gives the cells outside the interior that hold WARM_WALL or COLD_WALL these temperatures instead. */
void plan_set_walls(Plan *plan, double warm, double cold);

/* The two halves of plan_inspect(), for when mask and field go by different names. */
bool plan_count_cells(Plan *plan, const char *name, Error *error);
bool plan_find_magnitude(Plan *plan, const char *name, Error *error);

/* Writes folder/{id}_field.npy, whole or not at all, even if two workers write it at once. */
bool plan_save_field(const Plan *plan, const char *folder, const char *id, Error *error);

/* Removes the drafts of these buildings' fields, which a writer leaves if its process ends. Other shards
 * may be writing into the same folder, so other buildings' drafts stay. */
void plan_remove_drafts(const char *folder, const IdIndex *buildings);

/* The plan's interior cells, from its mask alone; for a very large grid, all of its cells. 0 if the mask is
 * no regular file or is faulty, which is left for plan_load() to explain. */
int64_t plan_size(const char *folder, const char *id);

/* A hash of both files' sizes and modification times, or 0 if either is missing. Take it before
 * loading: a file that changes in between is then solved again on resuming. */
uint64_t plan_stamp(const char *folder, const char *id);

void plan_free(Plan *plan);
