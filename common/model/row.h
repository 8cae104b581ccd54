/* What became of one building. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"

/* Bins of 0.5 °C from 0 to 40, closed on the left; the end bins take what lies beyond. */
enum { HISTOGRAM_BINS = 80 };
#define HISTOGRAM_STEP 0.5

/* The study's two thresholds, in °C. Both comparisons are strict. */
#define WARM_ABOVE 18.0
#define COLD_BELOW 15.0

typedef enum { STATUS_PENDING, STATUS_SOLVED, STATUS_FAILED } Status;
typedef enum { STOPPED_NOT, STOPPED_TOLERANCE, STOPPED_CAP, STOPPED_COUNT } StoppedBy;

/* NULL-terminated, in the order of the enumerations. STOPPED_NOT is "". */
extern const char *const status_names[];
extern const char *const stopped_by_names[];

/* What a kernel finds out about a plan. */
typedef struct {
    double mean_temp, std_temp, pct_above_18, pct_below_15;
    int64_t sweeps;
    int64_t cells;     /* in the interior */
    int64_t updates;   /* of interior cells, really computed; padding does not count */
    int64_t fallbacks; /* rooms that the leap method redid with plain sweeps */
    StoppedBy stopped_by;
    uint32_t counts[HISTOGRAM_BINS];
} Answer;

/* A row borrows its two strings; whatever hands one out says how long they live. */
typedef struct {
    const char *id;
    const char *error;  /* why it failed, or "" */
    int64_t list_index; /* its place in the whole list, from 0 */
    Status status;
    Answer answer;        /* its statistics are NaN unless solved */
    uint64_t input_stamp; /* see source_stamp() */
    int32_t run, worker;  /* places in the result's runs and workers, or -1 */
    /* In seconds; `started` and `finished` count from that run's first assignment. */
    double started, load_seconds, solve_seconds, finished;
} Row;

/* The row of a building that nobody has touched. */
Row row_pending(const char *id, int64_t list_index);

/* Rows in transit between threads or ranks, each with a number. The form is this build's own: no
 * file holds it. The ID does not travel. */
void row_pack(Buffer *rows, uint32_t number, const Row *row);

/* Reads the row at `packed`, into which its error points, and returns where the next begins. */
const char *row_unpack(const char *packed, uint32_t *number, Row *row);
