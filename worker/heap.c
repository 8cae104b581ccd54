/* glibc gives each thread an arena, and hands that of an ended thread to the next new one. malloc_trim()
 * releases the free pages of every arena, but not those after its last live block, which can be tens of
 * megabytes. So a new thread takes each arena over, and holds a block at its far end during the trim.
 * mallopt() would be shorter, but it changes how malloc() serves the later runs, and so their times. */
#include "worker/heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#ifdef __GLIBC__
/* A block is too small to get a mapping of its own. Together they fill an arena's largest heap. */
enum { BLOCK_BYTES = 120 << 10, BLOCKS = (64 << 20) / BLOCK_BYTES };

static void trim_own_arena(void) {
    void *volatile blocks[BLOCKS];
    for (int k = 0; k < BLOCKS; k++)
        blocks[k] = malloc(BLOCK_BYTES);
    for (int k = 0; k < BLOCKS - 1; k++)
        free(blocks[k]);
    malloc_trim(0);
    free(blocks[BLOCKS - 1]);
}

/* Each thread lives until the next has ended, so that no two get one arena. */
static void *trim_arenas(void *others) {
    trim_own_arena();
    int rest = *(int *)others - 1;
    pthread_t next;
    if (rest >= 0 && pthread_create(&next, NULL, trim_arenas, &rest) == 0)
        pthread_join(next, NULL);
    return NULL;
}

void heap_release(int threads) {
    trim_arenas(&threads);
}
#else
void heap_release(int threads) {
    (void)threads;
}
#endif
