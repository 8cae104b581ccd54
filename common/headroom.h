/* How much memory and processor time the node and the control groups leave this process. Linux grants an
 * allocation that the job's limit does not cover, and kills the process when it is touched. Asking first lets
 * one building fail instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether `bytes` more would fit now. Amounts too small to be worth the asking always do. It reserves
 * nothing, so two who ask at once may both hear yes. */
bool headroom_allows(size_t bytes);

/* The bytes left on the node, or under the tightest of this process's control groups (version 1 or 2),
 * as told by /proc and /sys below `root`, which is "" except in tests. INT64_MAX if they tell nothing. */
int64_t headroom_measure(const char *root);

/* The CPUs' worth of time under the tightest quota of those groups, rounded up; INT_MAX without one. */
int headroom_cpus(const char *root);
