/* Memory of rank 0 that the other ranks read with one-sided gets. */
#pragma once

#include "farm/mpi/comm.h"

typedef struct Window Window;
typedef struct WindowGet WindowGet;

/* Collective. NULL if it fails on this rank; the error is then MPI's few words. */
Window *window_open(Comm *comm, size_t size, Error *error);

/* On rank 0. A get sees the bytes if it follows a message that is sent after this. */
void window_write(Window *window, size_t offset, const void *bytes, size_t size);

/* Starts to copy at most 2 GB into `bytes`. NULL without memory. */
WindowGet *window_get(Window *window, size_t offset, void *bytes, size_t size);

/* Whether the bytes have arrived, in which case the get is freed. */
bool window_get_ended(WindowGet *get);

/* Collective, once every get has ended. NULL is fine, if it is so on every rank. */
void window_close(Window *window);

/* Instead of closing, if opening has failed on another rank. NULL is fine. */
void window_abandon(Window *window);
