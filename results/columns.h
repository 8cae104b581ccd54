/* The columns of a result, defined once for the HDF5 file, the journal and the export.
 * The journal stores them in this order, so a new column goes at the end of its table, as optional. */
#pragma once

#include "results/results.h"

enum { FORMAT_VERSION = 1 };

typedef enum {
    COLUMN_REAL,   /* double */
    COLUMN_INT32,  /* int32_t */
    COLUMN_INT64,  /* int64_t */
    COLUMN_UINT32, /* uint32_t */
    COLUMN_UINT64, /* uint64_t */
    COLUMN_BINS,   /* uint32_t[HISTOGRAM_BINS] */
    COLUMN_TEXT,   /* const char * */
    COLUMN_CHARS,  /* char[] */
    COLUMN_WORD,   /* an enumeration, stored by name */
} ColumnType;

typedef struct {
    const char *name;
    ColumnType type;
    size_t offset, size; /* in the table's struct */
    const char *unit;    /* or NULL */
    const char *const *words;
    bool optional; /* a file may lack it */
} Column;

typedef struct {
    const char *group; /* in the HDF5 file */
    const Column *columns;
    size_t count;
    size_t stride; /* the size of its struct */
} ColumnTable;

/* What a result says of itself: the attributes of the file's root. */
typedef struct {
    int32_t format_version, complete;
    Settings settings;
    Listing listing;
} Heading;

extern const ColumnTable heading_table;   /* of Heading */
extern const ColumnTable building_table;  /* of Row */
extern const ColumnTable histogram_table; /* of Row */
extern const ColumnTable run_table;       /* of Run */
extern const ColumnTable worker_table;    /* of WorkerRecord */

/* The first columns of building_table: the ID and its four statistics. */
enum { MAIN_COLUMNS = 5 };

Heading heading_of(const Results *results);

/* Refuses the heading of a newer format, naming `path`. */
bool heading_check_version(const Heading *heading, const char *path, Error *error);

bool column_is_text(const Column *column);

/* The column's value in `item`, which is the table's struct. */
const char *column_text(const Column *column, const void *item);
double column_real(const Column *column, const void *item);
int64_t column_integer(const Column *column, const void *item); /* a uint64_t keeps its bits */

/* These return false if the column cannot hold the value. COLUMN_TEXT borrows `text`. */
bool column_set_text(const Column *column, void *item, const char *text);
bool column_set_integer(const Column *column, void *item, int64_t value);
