#include "results/h5_library.h"

#include <stdio.h>
#include <stdlib.h>

#if !H5_VERSION_GE(1, 10, 2)
#error "heatfarm needs HDF5 1.10.2 or later"
#endif

hid_t h5_start(void) {
    /* After a failure to close a file, as on a full disk, the library's clean-up at exit crashes. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* Its locks fail on some Lustre and NFS mounts, and a file that never changes needs none. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    H5Pset_file_locking(access, false, true);
#else
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
#endif
    return access;
}

bool h5_close(hid_t id) {
    return id < 0 || H5Idec_ref(id) >= 0;
}

hid_t h5_type(const Column *column, size_t text_bytes) {
    switch (column->type) {
    case COLUMN_REAL:
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    case COLUMN_INT32:
        return H5Tcopy(H5T_NATIVE_INT32);
    case COLUMN_INT64:
        return H5Tcopy(H5T_NATIVE_INT64);
    case COLUMN_UINT32:
    case COLUMN_BINS:
        return H5Tcopy(H5T_NATIVE_UINT32);
    case COLUMN_UINT64:
        return H5Tcopy(H5T_NATIVE_UINT64);
    default:
        break;
    }
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, text_bytes);
    H5Tset_cset(type, H5T_CSET_UTF8);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    return type;
}

hid_t h5_space(const Column *column, size_t rows) {
    return H5Screate_simple(column->type == COLUMN_BINS ? 2 : 1, (hsize_t[]){rows, HISTOGRAM_BINS}, NULL);
}

hid_t h5_select(hid_t dataset, size_t first, size_t count) {
    const hid_t space = H5Dget_space(dataset);
    const hsize_t start[] = {first, 0}, shape[] = {count, HISTOGRAM_BINS};
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0)
        return space;
    h5_close(space);
    return H5I_INVALID_HID;
}

Short results_library(void) {
    Short name;
    unsigned major = 0, minor = 0, release = 0;
    h5_close(h5_start());
    H5get_libversion(&major, &minor, &release);
    snprintf(name.text, sizeof name.text, "HDF5 %u.%u.%u", major, minor, release);
    return name;
}
