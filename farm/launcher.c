#include "farm/launcher.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/machine.h"
#include "common/message.h"

/* The innermost launcher comes first: mpirun inside a Slurm job sees Slurm's variables too. */
static const struct {
    const char *sign, *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "PMI_ID", "PMI_SIZE"},
    {"PALS_RANKID", "PALS_RANKID", "PMI_SIZE"},
    {"ALPS_APP_PE", "ALPS_APP_PE", "PMI_SIZE"},
    /* A batch script has SLURM_PROCID too, but only a step that srun started has this count. */
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK", "PMIX_RANK", "PMIX_SIZE"},
};

static int find_launcher(void) {
    if (machine_setting("HEATFARM_MPI", 1) == 0)
        return -1;
    for (int k = 0; k < (int)COUNT_OF(launchers); k++)
        if (getenv(launchers[k].sign))
            return k;
    return -1;
}

bool launcher_present(void) {
    return find_launcher() >= 0;
}

bool launcher_needs_mpi(void) {
    const int found = find_launcher();
    return machine_setting("HEATFARM_MPI", found >= 0 && machine_setting(launchers[found].size, 0) != 1);
}

int launcher_rank(void) {
    const int found = find_launcher();
    return found < 0 ? 0 : machine_setting(launchers[found].rank, 0);
}

int launcher_size(void) {
    const int found = find_launcher();
    return found < 0 ? 1 : machine_setting(launchers[found].size, 1);
}

const char *launcher_command(void) {
    return getenv("SLURM_STEP_NUM_TASKS") && !getenv("OMPI_COMM_WORLD_RANK") ? "srun -n" : "mpirun -np";
}

/* Rank 0 may be the one that is missing, so every rank speaks. They take turns, or a large job that is
 * merely slow would fill its log. */
static void *warn_when_late(void *argument) {
    enum { FIRST_SECONDS = 10, TURN_SECONDS = 5 };
    LauncherWatch *watch = argument;
    const double seconds = FIRST_SECONDS + (double)TURN_SECONDS * watch->rank;
    if (event_wait(&watch->started, seconds))
        return NULL;
    char count[16] = "the";
    if (watch->size > 1)
        snprintf(count, sizeof count, "%d", watch->size);
    message(
        "warning: MPI has not started after %.0f s. Rank %d is waiting for all %s processes of its launch "
        "to start MPI too, which a large job may yet do. If the others do not run heatfarm, stop this "
        "one and set HEATFARM_MPI=0 to run it alone.",
        seconds, watch->rank, count);
    return NULL;
}

void launcher_watch_start(LauncherWatch *watch) {
    /* Read here, since MPI's start changes the environment. */
    *watch = (LauncherWatch){.rank = launcher_rank(), .size = launcher_size()};
    event_init(&watch->started);
    watch->running = pthread_create(&watch->thread, NULL, warn_when_late, watch) == 0;
}

void launcher_watch_stop(LauncherWatch *watch) {
    event_signal(&watch->started);
    if (watch->running)
        pthread_join(watch->thread, NULL);
    event_destroy(&watch->started);
}
