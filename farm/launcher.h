/* How this process was started, found without starting MPI. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "common/event.h"

/* Whether mpirun, srun or one of their kin started it as a rank, itself or through wrappers. */
bool launcher_present(void);

/* Whether there may be other ranks. HEATFARM_MPI=1 says so whatever is found here, and
 * HEATFARM_MPI=0 makes each task of a launcher a farm of its own. */
bool launcher_needs_mpi(void);

/* If a launch of several ranks is announced but this process is taken for none of them, says why. */
void launcher_explain_alone(void);

/* This process's rank and the number of ranks, as the launcher announced them; else 0 and 1. */
int launcher_rank(void);
int launcher_size(void);

/* What to type before the number of ranks, to start such a job again: "mpirun -np" or "srun -n". */
const char *launcher_command(void);

/* MPI's start returns only once every process of the launch has called it, and is silent until then. */
typedef struct {
    pthread_t thread;
    Event started;
    bool running;
    int rank, size;
    double patience; /* in seconds */
    struct sigaction on_usr1;
} LauncherWatch;

/* Unless launcher_watch_stop() follows within ten seconds, says what MPI waits for and how to run alone.
 * Under a launcher that tolerates dead ranks, sends this process SIGTERM after two minutes. */
void launcher_watch_start(LauncherWatch *watch);

/* Also gives SIGUSR1 back to its handler from before. Intel MPI takes that signal for its own launcher's use,
 * and aborts if it comes through srun, as the warning of a time limit does. */
void launcher_watch_stop(LauncherWatch *watch);
