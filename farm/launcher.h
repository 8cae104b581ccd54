/* What the environment says about how this process was started, without starting MPI. */
#pragma once

#include <stdbool.h>

/* Whether mpirun, srun or one of their kin started it. HEATFARM_MPI=1 says so for any other. */
bool launcher_present(void);

/* This process's rank and the number of ranks, as the launcher announced them; else 0 and 1. */
int launcher_rank(void);
int launcher_size(void);
