/* The bytes of the journal's records. docs/result-file.md is the specification.
 *
 *     | mark (4) | CRC-32 of what follows (4) | size of what follows (4) | kind (1) | fields... |
 *
 * A reader that has lost its way looks for the next mark. It skips kinds that it does not know, and
 * fields after those that it knows, which is how a later version adds to the format. */
#pragma once

#include "common/buffer.h"
#include "results/columns.h"

#define JOURNAL_MAGIC "heatfarm journal\n"

/* No UTF-8 text holds its first byte. */
#define RECORD_MARK "\xf7HFJ"

enum { RECORD_FRAME_BYTES = 12, RECORD_LIMIT = 1 << 20 };

typedef enum {
    RECORD_HEADING = 'H',  /* number of rows, start_time of run 0, heading_table */
    RECORD_IDS = 'I',      /* first place, count, and for each row its list index and ID */
    RECORD_RUN = 'R',      /* place, run_table */
    RECORD_WORKER = 'W',   /* place, worker_table */
    RECORD_BUILDING = 'B', /* place, histogram_table, building_table */
    RECORD_START = 'S',    /* no fields: all that the run inherited lies before it */
} RecordKind;

/* Writing: record_open(), the fields, and record_close() with what record_open() returned. */
size_t record_open(Buffer *out, RecordKind kind);
void record_put_integer(Buffer *out, int64_t value);
void record_put_real(Buffer *out, double value);
void record_put_text(Buffer *out, const char *text);
void record_put_columns(Buffer *out, const ColumnTable *table, const void *item);
void record_close(Buffer *out, size_t start);

/* Gives the `size` bytes of the record at `record` their mark, checksum and size. */
void record_seal(void *record, size_t size);

/* The fields of a record that are yet to be read. */
typedef struct {
    int kind;
    const uint8_t *at, *end;
    bool failed; /* one was missing or out of range */
} Record;

typedef enum {
    FRAME_WHOLE,
    FRAME_CUT, /* right so far, but the bytes end too soon */
    FRAME_BAD,
} Frame;

/* Looks for a record at the very start of the bytes. */
Frame record_frame(const uint8_t *bytes, size_t size, Record *record);

/* The bytes to skip, at least 1, to the next place where a record might start. */
size_t record_skip(const uint8_t *bytes, size_t size);

/* Text points into the record. Optional columns that it lacks stay as they are. */
int64_t record_take_integer(Record *record);
double record_take_real(Record *record);
const char *record_take_text(Record *record);
void record_take_columns(Record *record, const ColumnTable *table, void *item);
