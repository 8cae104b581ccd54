/* What /proc shows of other processes on this node. One that is gone or hidden has none of these. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/text.h"

typedef struct {
    pid_t pid, parent; /* both 0 if it cannot be seen */
    Short name;
    bool has_terminal;
} Process;

Process process_find(pid_t pid);

/* Whether `text` occurs in its command line. */
bool process_command_has(pid_t pid, const char *text);

/* Whether `text` occurs in its list of memory mappings, with their permissions and files. */
bool process_maps_have(pid_t pid, const char *text);

bool process_is_only_child(const Process *process);
