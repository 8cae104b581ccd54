/* Seeded pseudo-random numbers (SplitMix64): the same on every machine. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state; /* any seed */
} Random;

/* Scrambles a word, one to one. Also serves as a hash. */
static inline uint64_t random_mix(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

static inline uint64_t random_next(Random *random) {
    return random_mix(random->state += 0x9e3779b97f4a7c15);
}

/* From 0 up to but not including `limit`. */
static inline int random_below(Random *random, int limit) {
    return (int)((random_next(random) >> 32) * (uint64_t)limit >> 32);
}

/* From 0 up to but not including 1. */
static inline double random_unit(Random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
