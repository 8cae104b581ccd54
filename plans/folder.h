/* A folder of plans: {id}_domain.npy holds the starting temperatures, and {id}_interior.npy the mask. */
#pragma once

#include "common/model/source.h"

#define PLAN_DOMAIN_SUFFIX "_domain.npy"
#define PLAN_INTERIOR_SUFFIX "_interior.npy"

typedef struct {
    Path domain, interior;
} PlanPaths;

/* Fails if the ID can name no plan. */
bool plan_paths(PlanPaths *paths, const char *folder, const char *id, Error *error);

/* Whether loading reads a pipe or a device, on which it could wait for ever, or refuses it. */
typedef enum { PIPES_READ, PIPES_REFUSED } PipePolicy;

/* The folder need not exist yet, so this fails only for lack of memory. Its own list is building_ids.txt;
 * without that, the names of its *_domain.npy in byte order. */
Source *folder_open(const char *path, PipePolicy pipes, Error *error);
