#include "farm/mpi/window.h"

#include <stdlib.h>
#include <string.h>

#include "farm/mpi/state.h"

struct Window {
    MPI_Win handle;
    char *bytes;
};

struct WindowGet {
    MPI_Request request;
};

Window *window_open(Comm *comm, size_t size, Error *error) {
    Window opened;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int outcome = MPI_Win_allocate(comm->rank == 0 ? (MPI_Aint)size : 0, 1, MPI_INFO_NULL,
                                         MPI_COMM_WORLD, (void *)&opened.bytes, &opened.handle);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    Window *window = outcome == MPI_SUCCESS ? malloc(sizeof *window) : NULL;
    if (!window) {
        char why[MPI_MAX_ERROR_STRING] = "out of memory";
        int length;
        if (outcome != MPI_SUCCESS)
            MPI_Error_string(outcome, why, &length);
        error_set(error, "%.*s", (int)strcspn(why, "\n"), why);
        return NULL;
    }
    /* One passive epoch lasts as long as the window. Nobody takes an exclusive lock. */
    MPI_Win_lock_all(MPI_MODE_NOCHECK, opened.handle);
    *window = opened;
    return window;
}

void window_write(Window *window, size_t offset, const void *bytes, size_t size) {
    memcpy(window->bytes + offset, bytes, size);
    MPI_Win_sync(window->handle);
}

WindowGet *window_get(Window *window, size_t offset, void *bytes, size_t size) {
    WindowGet *get = malloc(sizeof *get);
    if (get)
        MPI_Rget(bytes, (int)size, MPI_BYTE, 0, (MPI_Aint)offset, (int)size, MPI_BYTE, window->handle,
                 &get->request);
    return get;
}

bool window_get_ended(WindowGet *get) {
    int ended;
    MPI_Test(&get->request, &ended, MPI_STATUS_IGNORE);
    if (ended)
        free(get);
    return ended;
}

void window_close(Window *window) {
    if (!window)
        return;
    MPI_Win_unlock_all(window->handle);
    MPI_Win_free(&window->handle);
    free(window);
}

void window_abandon(Window *window) {
    free(window);
}
