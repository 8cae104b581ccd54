/* The settings that decide the numbers. Equal settings give equal rows, to the method's tolerance. */
#pragma once

#include <stdint.h>

#include "common/model/scenarios.h"

typedef enum { METHOD_JACOBI, METHOD_LEAP, METHOD_STEADY } Method;
typedef enum { STOP_CHANGE, STOP_RESIDUAL, STOP_FIXED } StopRule;

/* NULL-terminated, in the order of the enumerations. */
extern const char *const method_names[];
extern const char *const stop_names[];

/* What the walls hold in a plan's file. */
#define WARM_WALL 25.0
#define COLD_WALL 5.0

/* The largest magnitude of a temperature: far below where a sum of squares would overflow. */
#define TEMPERATURE_LIMIT 1e100

typedef struct {
    Method method;
    StopRule stop;
    double tol;          /* positive; a rule holds when its measure is strictly below this */
    int32_t max_sweeps;  /* 0 or more */
    int32_t check_every; /* sweeps between tests of the residual; 1 or more */
    double warm_wall, cold_wall;
    bool rooms;          /* answers carry the table of rooms, which changes no other number */
    Scenarios scenarios; /* if there are any, the method is steady, and the walls above are as filed */
} Settings;

/* The defaults, of which the tolerance depends on the method and the rule. */
Settings settings_default(Method method, StopRule stop);

static inline bool settings_is_whatif(const Settings *settings) {
    return scenarios_count(&settings->scenarios) > 0;
}

static inline bool settings_change_walls(const Settings *settings) {
    return settings->warm_wall != WARM_WALL || settings->cold_wall != COLD_WALL;
}

/* If the two can give different numbers, fails with each difference as "--tol 0.001, not 0.0001". */
bool settings_agree(const Settings *these, const Settings *those, Error *error);
