/* What the HDF5 reader and writer share. */
#pragma once

#include <hdf5.h>

#include "results/columns.h"

/* Columns travel to and from the file in pieces of about this size. */
enum { H5_PIECE_BYTES = 1 << 18 };

/* Readies the library, and returns the access properties to open any file with. */
hid_t h5_start(void);

/* Closes an identifier of any kind; an invalid one is fine. Says whether that worked. */
bool h5_close(hid_t id);

/* A new type: that of the column's numbers in memory, or UTF-8 text of `text_bytes`. */
hid_t h5_type(const Column *column, size_t text_bytes);

/* A new dataspace for `rows` of the column. */
hid_t h5_space(const Column *column, size_t rows);

/* A new dataspace: the dataset's own, with `count` rows from `first` selected. */
hid_t h5_select(hid_t dataset, size_t first, size_t count);
