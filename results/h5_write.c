/* Columns are stored in chunks with HDF5's own checksum, which every reader verifies unasked and every
 * editor keeps up, in the layout of HDF5 1.8, whose headers have checksums too. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "results/h5.h"
#include "results/h5_library.h"

/* One long error makes every row's that wide, so a long column of wide text is compressed. */
enum { COMPRESS_FROM_WIDTH = 65, COMPRESS_FROM_ROWS = 10000 };

typedef struct {
    Buffer piece;
    int cause; /* errno at the first failure */
    bool failed;
} Writer;

/* An HDF5 call that is given an invalid identifier just fails, so one check after several will do. */
static void expect(Writer *writer, bool ok) {
    if (!ok && !writer->failed) {
        writer->failed = true;
        writer->cause = errno ? errno : EIO;
    }
}

/* One column of an array of structs. */
typedef struct {
    const Column *column;
    const char *items;
    size_t stride, count;
} Source;

static size_t cell_bytes(const Source *source) {
    if (!column_is_text(source->column))
        return source->column->size;
    size_t widest = 1;
    for (size_t k = 0; k < source->count; k++) {
        const size_t length = strlen(column_text(source->column, source->items + k * source->stride));
        widest = length > widest ? length : widest;
    }
    return widest;
}

/* A path, and so an error or a command, can hold any bytes, but the file promises UTF-8. */
static void copy_text(char *cell, size_t width, const char *text) {
    memset(cell, 0, width);
    while (*text) {
        int bytes = (unsigned char)*text < 0x80 ? 1 : text_character_bytes(text);
        if (bytes == 0) {
            *cell++ = '?';
            text++;
        }
        for (; bytes > 0; bytes--)
            *cell++ = *text++;
    }
}

/* Packs `count` cells, from `first` on, side by side. */
static const void *gather(Writer *writer, const Source *source, size_t width, size_t first, size_t count) {
    buffer_clear(&writer->piece);
    char *cells = buffer_extend(&writer->piece, count * width);
    const bool text = column_is_text(source->column);
    for (size_t k = 0; cells && k < count; k++) {
        const char *item = source->items + (first + k) * source->stride;
        if (text)
            copy_text(cells + k * width, width, column_text(source->column, item));
        else
            memcpy(cells + k * width, item + source->column->offset, width);
    }
    return cells;
}

static void write_attribute(Writer *writer, hid_t owner, const Column *column, const void *item) {
    const Source source = {column, item, 0, 1};
    const size_t width = cell_bytes(&source);
    const hid_t type = h5_type(column, width), space = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate2(owner, column->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    expect(writer, H5Awrite(attribute, type, gather(writer, &source, width, 0, 1)) >= 0);
    expect(writer, h5_close(attribute));
    h5_close(space);
    h5_close(type);
}

/* Equal chunks, because the last one takes its full size in the file however little it holds. */
static size_t chunk_rows(size_t count, size_t width) {
    const size_t most = H5_PIECE_BYTES / width, chunks = (count + most - 1) / most;
    return count == 0 ? 0 : (count + chunks - 1) / chunks;
}

static hid_t create_dataset(hid_t group, const Source *source, hid_t type, size_t width) {
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE), space = h5_space(source->column, source->count);
    H5Pset_obj_track_times(layout, false);
    if (source->count > 0) {
        const hsize_t chunk[] = {chunk_rows(source->count, width), HISTOGRAM_BINS};
        H5Pset_chunk(layout, H5Sget_simple_extent_ndims(space), chunk);
        if (column_is_text(source->column) && width >= COMPRESS_FROM_WIDTH &&
            source->count >= COMPRESS_FROM_ROWS && H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0)
            H5Pset_deflate(layout, 1);
        H5Pset_fletcher32(layout);
    }
    const hid_t dataset =
        H5Dcreate2(group, source->column->name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    h5_close(space);
    h5_close(layout);
    return dataset;
}

static void write_column(Writer *writer, hid_t group, const Source *source) {
    static const Column units = {"units", COLUMN_TEXT, offsetof(Column, unit)};
    const size_t width = cell_bytes(source), step = chunk_rows(source->count, width);
    const hid_t type = h5_type(source->column, width), dataset = create_dataset(group, source, type, width);
    expect(writer, dataset >= 0);
    if (source->column->unit)
        write_attribute(writer, dataset, &units, source->column);
    for (size_t first = 0; first < source->count && !writer->failed; first += step) {
        const size_t count = source->count - first < step ? source->count - first : step;
        const void *cells = gather(writer, source, width, first, count);
        const hid_t in_memory = h5_space(source->column, count), in_file = h5_select(dataset, first, count);
        expect(writer, cells && H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, cells) >= 0);
        h5_close(in_file);
        h5_close(in_memory);
    }
    expect(writer, h5_close(dataset));
    h5_close(type);
}

static void write_edges(Writer *writer, hid_t group) {
    static const Column column = {"edges", COLUMN_REAL, 0, sizeof(double), "degC"};
    double edges[HISTOGRAM_BINS + 1];
    for (size_t k = 0; k < COUNT_OF(edges); k++)
        edges[k] = (double)k * HISTOGRAM_STEP;
    write_column(writer, group, &(Source){&column, (const char *)edges, sizeof *edges, COUNT_OF(edges)});
}

static void write_table(Writer *writer, hid_t file, const ColumnTable *table, const void *items,
                        size_t count) {
    /* With the order recorded, h5py and so pandas list the columns as the table does. */
    const hid_t layout = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_link_creation_order(layout, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    H5Pset_obj_track_times(layout, false);
    const hid_t group = H5Gcreate2(file, table->group, H5P_DEFAULT, layout, H5P_DEFAULT);
    expect(writer, group >= 0);
    for (size_t k = 0; k < table->count && !writer->failed; k++)
        write_column(writer, group, &(Source){&table->columns[k], items, table->stride, count});
    if (table == &histogram_table && !writer->failed)
        write_edges(writer, group);
    expect(writer, h5_close(group));
    h5_close(layout);
}

static hid_t create_file(const char *path) {
    const hid_t access = h5_start(), layout = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_cache(access, 0, 1, 0, 1); /* each chunk is written once and whole, so fail there and then */
    H5Pset_istore_k(layout, 4);       /* most columns have one chunk, and need no 2 KB index */
    H5Pset_obj_track_times(layout, false);
    errno = 0;
    const hid_t file = H5Fcreate(path, H5F_ACC_EXCL, layout, access);
    h5_close(layout);
    h5_close(access);
    return file;
}

static void write_file(Writer *writer, const Results *results, const char *path) {
    const Heading heading = heading_of(results);
    const hid_t file = create_file(path);
    expect(writer, file >= 0);
    if (writer->failed)
        return;
    errno = 0;
    for (size_t k = 0; k < heading_table.count; k++)
        write_attribute(writer, file, &heading_table.columns[k], &heading);
    write_table(writer, file, &building_table, results->rows, results->row_count);
    write_table(writer, file, &histogram_table, results->rows, results->row_count);
    write_table(writer, file, &run_table, results->runs, results->run_count);
    write_table(writer, file, &worker_table, results->workers, results->worker_count);
    expect(writer, H5Fclose(file) >= 0);
}

bool h5_write(const Results *results, const ResultPaths *paths, Error *error) {
    Writer writer = {0};
    unlink(paths->file_draft.text);
    write_file(&writer, results, paths->file_draft.text);
    buffer_free(&writer.piece);
    if (!writer.failed)
        expect(&writer, draft_commit(&paths->file_draft, &paths->file));
    if (!writer.failed)
        return true;
    unlink(paths->file_draft.text);
    errno = writer.cause;
    return fail_errno(error, "cannot write %s", paths->file.text);
}
