/* Decides which worker solves which building. Knows nothing of MPI, clocks or files. */
#pragma once

typedef enum { SCHEDULE_DYNAMIC, SCHEDULE_STATIC } ScheduleKind;

/* NULL-terminated, in the order of the enumeration. */
extern const char *const schedule_names[];
