/* What stands in for the CUDA files in a build without nvcc. */
#include "kernels/cards.h"

#ifndef HEATFARM_CUDA

#include <stddef.h>
#include <unistd.h>

int cards_find(Card cards[CARD_LIMIT], bool *present, Error *why) {
    (void)cards;
    *present = access("/dev/nvidiactl", F_OK) == 0;
    error_set(why, "this build has no CUDA. Put nvcc on the path (module load cuda) and run make again.");
    return 0;
}

const char *cards_runtime(void) {
    return NULL;
}

#endif
