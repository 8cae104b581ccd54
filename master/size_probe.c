#include "master/size_probe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct SizeProbe {
    atomic_int references; /* the owner and the thread; the last to leave frees it */
    atomic_bool finished;
    Source *source;
    Buffer names; /* the IDs, each ended by NUL */
    size_t count;
    int64_t sizes[];
};

static void free_probe(SizeProbe *probe) {
    source_release(probe->source);
    buffer_free(&probe->names);
    free(probe);
}

void size_probe_release(SizeProbe *probe) {
    if (probe && --probe->references == 0)
        free_probe(probe);
}

static void *read_sizes(void *argument) {
    SizeProbe *probe = argument;
    const char *id = probe->names.data;
    for (size_t k = 0; k < probe->count && probe->references > 1; k++) {
        probe->sizes[k] = source_size(probe->source, id, SIZE_INTERIOR);
        id += strlen(id) + 1;
    }
    probe->finished = true;
    size_probe_release(probe);
    return NULL;
}

SizeProbe *size_probe_start(Source *source, const char *const *ids, size_t count) {
    SizeProbe *probe = calloc(1, sizeof *probe + count * sizeof *probe->sizes);
    if (!probe)
        return NULL;
    probe->references = 2;
    probe->count = count;
    probe->source = source_retain(source);
    for (size_t k = 0; k < count; k++)
        buffer_append(&probe->names, ids[k], strlen(ids[k]) + 1);
    pthread_t thread;
    if (probe->names.failed || pthread_create(&thread, NULL, read_sizes, probe) != 0) {
        free_probe(probe);
        return NULL;
    }
    pthread_detach(thread);
    return probe;
}

const int64_t *size_probe_sizes(const SizeProbe *probe) {
    return probe->finished ? probe->sizes : NULL;
}
