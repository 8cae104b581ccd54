/* Time, in seconds. */
#pragma once

#include <time.h>

/* A clock that never steps. Its zero is arbitrary, and differs from node to node. */
double clock_now(void);

/* The time of day, since 1970. */
double clock_unix(void);

/* `seconds` on either clock, in the form that POSIX waits take. */
struct timespec clock_timespec(double seconds);

void clock_sleep(double seconds);
