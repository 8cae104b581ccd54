#include "farm/launcher.h"

#include <stdlib.h>

#include "common/error.h"
#include "common/machine.h"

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
