/* Reads what other tools may have rewritten, too: numbers of any width, text of any kind, any layout.
 * Datasets and attributes that it does not know are ignored. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/formats/signature.h"
#include "common/model/ids.h"
#include "results/h5.h"
#include "results/h5_library.h"
#include "results/record.h"
#include "results/store.h"

typedef struct {
    Results *results;
    const char *path;
    hid_t file;
    Buffer piece;
    Error *error;
} Reader;

#define REMEDY "Restore it from a copy, or run again with --overwrite."

static bool damaged(const Reader *reader, const ColumnTable *table, const Column *column, const char *how) {
    const bool root = table == &heading_table;
    return fail(reader->error, "%s is damaged: %s%s%s %s. " REMEDY, reader->path,
                root ? "the attribute" : table->group, root ? " " : "/", column->name, how);
}

/* How a column's cells will lie in memory. Fixed-length text gets a byte more, for a NUL. */
typedef struct {
    hid_t type; /* invalid if the file's type does not suit the column */
    size_t width;
    bool pointers; /* to text of variable length, which the library allocates */
} Cells;

/* Closes `stored`. */
static Cells cells_for(const Column *column, hid_t stored) {
    Cells cells = {H5I_INVALID_HID, column->size};
    const H5T_class_t class = H5Tget_class(stored);
    if (!column_is_text(column)) {
        /* h5py stores a boolean as an enumeration. */
        if (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM)
            cells.type = h5_type(column, 0);
    } else if (class == H5T_STRING && H5Tget_size(stored) <= TEXT_LIMIT) {
        cells.pointers = H5Tis_variable_str(stored) > 0;
        cells.width = cells.pointers ? sizeof(char *) : H5Tget_size(stored) + 1;
        cells.type = h5_type(column, cells.pointers ? H5T_VARIABLE : cells.width);
        H5Tset_cset(cells.type, H5Tget_cset(stored));
    }
    h5_close(stored);
    return cells;
}

static void *make_room(Reader *reader, const Cells *cells, size_t count) {
    buffer_clear(&reader->piece);
    void *room = buffer_extend(&reader->piece, count * cells->width);
    return room ? memset(room, 0, count * cells->width) : NULL;
}

static bool store_text(Reader *reader, const ColumnTable *table, const Column *column, void *item,
                       const char *text) {
    if (column->type == COLUMN_TEXT && !results_keep(reader->results, &text, reader->error))
        return false;
    if (column_set_text(column, item, text))
        return true;
    return fail(reader->error,
                "%s is damaged, or from a newer heatfarm: '%.40s' is no %s known in %s. " REMEDY,
                reader->path, text, column->name, table->group);
}

/* Deals the `count` cells in reader->piece to the structs at `items`. */
static bool scatter(Reader *reader, const ColumnTable *table, const Column *column, const Cells *cells,
                    char *items, size_t count) {
    const bool text = column_is_text(column);
    bool ok = true;
    for (size_t k = 0; k < count; k++) {
        char *cell = reader->piece.data + k * cells->width, *item = items + k * table->stride;
        if (!text) {
            memcpy(item + column->offset, cell, column->size);
        } else if (cells->pointers) {
            char *allocated = *(char **)(void *)cell;
            ok = ok && store_text(reader, table, column, item, allocated ? allocated : "");
            H5free_memory(allocated);
        } else {
            ok = ok && store_text(reader, table, column, item, cell);
        }
    }
    return ok;
}

static bool read_attribute(Reader *reader, const Column *column, Heading *heading) {
    if (H5Aexists(reader->file, column->name) == 0)
        return column->optional || damaged(reader, &heading_table, column, "is missing");
    const hid_t attribute = H5Aopen(reader->file, column->name, H5P_DEFAULT), space = H5Aget_space(attribute);
    const Cells cells = cells_for(column, H5Aget_type(attribute));
    const bool read = H5Sget_simple_extent_npoints(space) == 1 &&
                      H5Aread(attribute, cells.type, make_room(reader, &cells, 1)) >= 0;
    const bool ok = read ? scatter(reader, &heading_table, column, &cells, (char *)heading, 1)
                         : damaged(reader, &heading_table, column, "cannot be read");
    h5_close(cells.type);
    h5_close(space);
    h5_close(attribute);
    return ok;
}

static bool read_heading(Reader *reader) {
    const Column *version = &heading_table.columns[0];
    if (H5Aexists(reader->file, version->name) == 0)
        return fail(reader->error,
                    "%s is an HDF5 file, but not a heatfarm result: it has no %s. Check the path.",
                    reader->path, version->name);
    Heading heading = {.listing.source_length = -1};
    if (!read_attribute(reader, version, &heading) ||
        !heading_check_version(&heading, reader->path, reader->error))
        return false;
    if (heading.format_version < 1)
        return damaged(reader, &heading_table, version, "is below 1");
    for (size_t k = 1; k < heading_table.count; k++)
        if (!read_attribute(reader, &heading_table.columns[k], &heading))
            return false;
    if (heading.listing.source_length < 0)
        heading.listing.source_length = heading.listing.list_length;
    reader->results->settings = heading.settings;
    reader->results->listing = heading.listing;
    return true;
}

/* The rows in a dataset, or -1 if it has not the column's shape. */
static int64_t count_rows(hid_t dataset, const Column *column) {
    const int rank = column->type == COLUMN_BINS ? 2 : 1;
    const hid_t space = H5Dget_space(dataset);
    hsize_t shape[] = {0, HISTOGRAM_BINS};
    const bool fits = H5Sget_simple_extent_ndims(space) == rank &&
                      H5Sget_simple_extent_dims(space, shape, NULL) == rank && shape[0] <= ID_LIMIT &&
                      shape[1] == HISTOGRAM_BINS;
    h5_close(space);
    return fits ? (int64_t)shape[0] : -1;
}

/* The index of a dataset's chunks has no checksum, and the library reads a chunk that it cannot find
 * there as zeros. Datasets without checksums are other tools', which may leave chunks out on purpose. */
static bool chunks_present(hid_t dataset, size_t rows) {
    const hid_t layout = H5Dget_create_plist(dataset);
    hsize_t chunk[2] = {0};
    const bool checked =
        H5Pget_filter_by_id2(layout, H5Z_FILTER_FLETCHER32, NULL, NULL, NULL, 0, NULL, NULL) >= 0 &&
        H5Pget_chunk(layout, 2, chunk) > 0 && chunk[0] > 0;
    h5_close(layout);
    for (hsize_t first = 0, bytes = 0; checked && first < rows; first += chunk[0])
        if (H5Dget_chunk_storage_size(dataset, (hsize_t[]){first, 0}, &bytes) < 0 ||
            bytes <= sizeof(uint32_t))
            return false;
    return true;
}

static bool read_cells(Reader *reader, const ColumnTable *table, const Column *column, hid_t dataset,
                       char *items, size_t rows) {
    const Cells cells = cells_for(column, H5Dget_type(dataset));
    bool ok = cells.type >= 0 || damaged(reader, table, column, "has the wrong type");
    const size_t step = H5_PIECE_BYTES / cells.width;
    for (size_t first = 0; ok && first < rows; first += step) {
        const size_t count = rows - first < step ? rows - first : step;
        const hid_t in_memory = h5_space(column, count), in_file = h5_select(dataset, first, count);
        void *room = make_room(reader, &cells, count);
        if (!room)
            ok = fail_memory(reader->error);
        else if (H5Dread(dataset, cells.type, in_memory, in_file, H5P_DEFAULT, room) < 0)
            ok = damaged(reader, table, column, "cannot be read, or fails its checksum");
        else
            ok = scatter(reader, table, column, &cells, items + first * table->stride, count);
        h5_close(in_file);
        h5_close(in_memory);
    }
    h5_close(cells.type);
    return ok;
}

static bool read_column(Reader *reader, const ColumnTable *table, const Column *column, hid_t group,
                        void *items, size_t rows) {
    if (H5Lexists(group, column->name, H5P_DEFAULT) == 0)
        return column->optional || damaged(reader, table, column, "is missing");
    const hid_t dataset = H5Dopen2(group, column->name, H5P_DEFAULT);
    bool ok;
    if (dataset < 0)
        ok = damaged(reader, table, column, "is missing, or cannot be read");
    else if (count_rows(dataset, column) != (int64_t)rows)
        ok = damaged(reader, table, column, "has the wrong shape");
    else if (!chunks_present(dataset, rows))
        ok = damaged(reader, table, column, "has lost some of its rows");
    else
        ok = read_cells(reader, table, column, dataset, items, rows);
    h5_close(dataset);
    return ok;
}

static bool read_table(Reader *reader, const ColumnTable *table, void *items, size_t rows) {
    const hid_t group = H5Gopen2(reader->file, table->group, H5P_DEFAULT);
    bool ok = true;
    for (size_t k = 0; ok && k < table->count; k++)
        ok = read_column(reader, table, &table->columns[k], group, items, rows);
    h5_close(group);
    return ok;
}

/* The length of a table's first column. If that has a fault, read_table() will name it. */
static size_t table_length(const Reader *reader, const ColumnTable *table) {
    const hid_t group = H5Gopen2(reader->file, table->group, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(group, table->columns[0].name, H5P_DEFAULT);
    const int64_t rows = count_rows(dataset, &table->columns[0]);
    h5_close(dataset);
    h5_close(group);
    return rows > 0 ? (size_t)rows : 0;
}

static bool read_tables(Reader *reader) {
    Results *results = reader->results;
    Error *error = reader->error;
    if (!results_grow_rows(results, table_length(reader, &building_table), error) ||
        !results_grow_runs(results, table_length(reader, &run_table), error) ||
        !results_grow_workers(results, table_length(reader, &worker_table), error) ||
        !read_table(reader, &building_table, results->rows, results->row_count) ||
        !read_table(reader, &histogram_table, results->rows, results->row_count) ||
        !read_table(reader, &run_table, results->runs, results->run_count) ||
        !read_table(reader, &worker_table, results->workers, results->worker_count))
        return false;
    return results_check(results, error) ||
           fail(error, "%s is damaged: %s. " REMEDY, reader->path, error->message);
}

/* Says why the library could not open the file, from its first bytes. */
static bool explain(const char *path, Error *error) {
    static const char hdf5_magic[] = "\x89HDF\r\n\x1a\n";
    char start[256] = "";
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, "cannot read %s", path);
    const ssize_t size = read(descriptor, start, sizeof start);
    if (size < 0)
        error_set_errno(error, "cannot read %s", path);
    close(descriptor);
    if (size < 0)
        return false;
    if (memcmp(start, hdf5_magic, sizeof hdf5_magic - 1) == 0)
        return fail(error, "%s is damaged or cut short: HDF5 cannot open it. " REMEDY, path);
    if (memcmp(start, JOURNAL_MAGIC, sizeof JOURNAL_MAGIC - 1) == 0)
        return fail(error, "%s is a result's journal. Give the result's own name, without .journal.", path);
    const char *kind = size == 0 ? "empty" : signature_describe(start, (size_t)size);
    return fail(error, "%s is not a heatfarm result: it is %s. %s", path, kind ? kind : "not an HDF5 file",
                signature_remedy(start, (size_t)size, "Check the path."));
}

bool h5_read(Results *results, const char *path, Error *error) {
    const hid_t access = h5_start();
    Reader reader = {results, path, H5Fopen(path, H5F_ACC_RDONLY, access), .error = error};
    const bool ok = reader.file < 0 ? explain(path, error) : read_heading(&reader) && read_tables(&reader);
    buffer_free(&reader.piece);
    h5_close(reader.file);
    h5_close(access);
    if (!ok)
        results_free(results);
    return ok;
}
