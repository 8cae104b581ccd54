#include "farm/launcher.h"

#include <stdlib.h>

#include "common/error.h"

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

static int number_in(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

static int find_launcher(void) {
    for (int k = 0; k < (int)COUNT_OF(launchers); k++)
        if (getenv(launchers[k].sign))
            return k;
    return -1;
}

bool launcher_present(void) {
    return find_launcher() >= 0 || number_in("HEATFARM_MPI", 0) != 0;
}

int launcher_rank(void) {
    const int found = find_launcher();
    return found < 0 ? 0 : number_in(launchers[found].rank, 0);
}

int launcher_size(void) {
    const int found = find_launcher();
    return found < 0 ? 1 : number_in(launchers[found].size, 1);
}
