/* A few of a run's plans, by whose hashes two copies of the data are compared. */
#pragma once

#include "cli/options/list_options.h"

enum { SAMPLE_PLANS = 8 };

typedef struct {
    char ids[SAMPLE_PLANS][ID_STORED_BYTES + 1];
    int count;
} PlanSample;

/* 0 for a plan that was not read. */
typedef struct {
    uint64_t of[SAMPLE_PLANS];
} SampleHashes;

/* The shard's first and last buildings, and others at even steps between them. */
void plan_sample_choose(PlanSample *sample, const IdList *list, Shard shard);

/* Waits on no pipe, and stops early if the plans are very large. */
SampleHashes plan_sample_hash(const PlanSample *sample, Source *source);
