#include "master/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/buffer.h"
#include "common/event.h"

static const double WRITE_SECONDS = 0.01, SYNC_SECONDS = 0.75;

/* A thread that does its chore at intervals, until it is told to stop. */
typedef struct {
    Recorder *recorder;
    bool (*chore)(Recorder *recorder, Error *error);
    double interval;
    Event stop;
    pthread_t thread;
    bool started;
} Clerk;

struct Recorder {
    Output *output;
    Clerk writer, syncer;
    Buffer writing;       /* the writer's own */
    pthread_mutex_t lock; /* guards all below */
    Buffer waiting;       /* packed rows */
    atomic_bool failed;
    Error fault;
};

static void note_fault(Recorder *recorder, const Error *error) {
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->failed)
        recorder->fault = *error;
    recorder->failed = true;
    pthread_mutex_unlock(&recorder->lock);
}

static bool write_rows(Recorder *recorder, Error *error) {
    pthread_mutex_lock(&recorder->lock);
    const Buffer rows = recorder->waiting;
    recorder->waiting = recorder->writing;
    pthread_mutex_unlock(&recorder->lock);

    bool ok = !rows.failed || fail_memory(error);
    for (const char *at = rows.data; ok && rows.size > 0 && at < rows.data + rows.size;) {
        uint32_t place;
        Row row;
        at = row_unpack(at, &place, &row);
        ok = output_record(recorder->output, place, &row, error);
    }
    recorder->writing = rows;
    buffer_clear(&recorder->writing);
    return ok && (rows.size == 0 || output_flush(recorder->output, error));
}

static bool sync_rows(Recorder *recorder, Error *error) {
    return output_sync(recorder->output, error);
}

static void *clerk_work(void *argument) {
    Clerk *clerk = argument;
    Error error;
    while (!event_wait(&clerk->stop, clerk->interval))
        if (!clerk->chore(clerk->recorder, &error))
            note_fault(clerk->recorder, &error);
    return NULL;
}

static bool clerk_start(Clerk *clerk) {
    event_init(&clerk->stop);
    clerk->started = pthread_create(&clerk->thread, NULL, clerk_work, clerk) == 0;
    return clerk->started;
}

static void clerk_stop(Clerk *clerk) {
    event_signal(&clerk->stop);
    if (clerk->started)
        pthread_join(clerk->thread, NULL);
    event_destroy(&clerk->stop);
}

Recorder *recorder_open(Output *output, Error *error) {
    Recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) {
        (void)fail_memory(error);
        return NULL;
    }
    recorder->output = output;
    recorder->writer = (Clerk){recorder, write_rows, WRITE_SECONDS};
    recorder->syncer = (Clerk){recorder, sync_rows, SYNC_SECONDS};
    pthread_mutex_init(&recorder->lock, NULL);
    const bool writing = clerk_start(&recorder->writer), syncing = clerk_start(&recorder->syncer);
    if (writing && syncing)
        return recorder;
    recorder_close(recorder, error);
    error_set(error, "cannot start the journal's threads. Ask for fewer with --threads.");
    return NULL;
}

void recorder_add(Recorder *recorder, size_t place, const Row *row) {
    pthread_mutex_lock(&recorder->lock);
    row_pack(&recorder->waiting, (uint32_t)place, row);
    pthread_mutex_unlock(&recorder->lock);
}

bool recorder_failed(const Recorder *recorder) {
    return recorder->failed;
}

bool recorder_close(Recorder *recorder, Error *error) {
    clerk_stop(&recorder->writer);
    if (!write_rows(recorder, error))
        note_fault(recorder, error);
    clerk_stop(&recorder->syncer);
    const bool failed = recorder->failed;
    if (failed)
        *error = recorder->fault;
    pthread_mutex_destroy(&recorder->lock);
    buffer_free(&recorder->waiting);
    buffer_free(&recorder->writing);
    free(recorder);
    return !failed;
}
