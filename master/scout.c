#include "master/scout.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/plan.h"

struct Scout {
    atomic_int holders; /* the owner and the thread; the last to leave frees it */
    atomic_bool finished;
    Buffer names; /* the folder and then the IDs, each ended by NUL */
    size_t count;
    int64_t sizes[];
};

static void free_scout(Scout *scout) {
    buffer_free(&scout->names);
    free(scout);
}

void scout_dismiss(Scout *scout) {
    if (scout && --scout->holders == 0)
        free_scout(scout);
}

static void *explore(void *argument) {
    Scout *scout = argument;
    const char *folder = scout->names.data, *id = folder;
    for (size_t k = 0; k < scout->count && scout->holders > 1; k++) {
        id += strlen(id) + 1;
        scout->sizes[k] = plan_size(folder, id);
    }
    scout->finished = true;
    scout_dismiss(scout);
    return NULL;
}

Scout *scout_send(const char *folder, const char *const *ids, size_t count) {
    Scout *scout = calloc(1, sizeof *scout + count * sizeof *scout->sizes);
    if (!scout)
        return NULL;
    scout->holders = 2;
    scout->count = count;
    buffer_append(&scout->names, folder, strlen(folder) + 1);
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

const int64_t *scout_sizes(const Scout *scout) {
    return scout->finished ? scout->sizes : NULL;
}
