#include "master/size_probe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct SizeProbe {
    atomic_int holders; /* the owner and the thread; the last to leave frees it */
    atomic_bool finished;
    Source *source;
    Buffer names; /* the IDs, each ended by NUL */
    size_t count;
    int64_t sizes[];
};

static void free_scout(SizeProbe *scout) {
    source_release(scout->source);
    buffer_free(&scout->names);
    free(scout);
}

void size_probe_release(SizeProbe *scout) {
    if (scout && --scout->holders == 0)
        free_scout(scout);
}

static void *explore(void *argument) {
    SizeProbe *scout = argument;
    const char *id = scout->names.data;
    for (size_t k = 0; k < scout->count && scout->holders > 1; k++) {
        scout->sizes[k] = source_size(scout->source, id, SIZE_INTERIOR);
        id += strlen(id) + 1;
    }
    scout->finished = true;
    size_probe_release(scout);
    return NULL;
}

SizeProbe *size_probe_start(Source *source, const char *const *ids, size_t count) {
    SizeProbe *scout = calloc(1, sizeof *scout + count * sizeof *scout->sizes);
    if (!scout)
        return NULL;
    scout->holders = 2;
    scout->count = count;
    scout->source = source_retain(source);
    for (size_t k = 0; k < count; k++)
        buffer_append(&scout->names, ids[k], strlen(ids[k]) + 1);
    pthread_t thread;
    if (scout->names.failed || pthread_create(&thread, NULL, explore, scout) != 0) {
        free_scout(scout);
        return NULL;
    }
    pthread_detach(thread);
    return scout;
}

const int64_t *size_probe_sizes(const SizeProbe *scout) {
    return scout->finished ? scout->sizes : NULL;
}
