/* A rank's life, from starting MPI to leaving it. */
#include <stdlib.h>

#include "common/message.h"
#include "farm/launcher.h"
#include "farm/state.h"

Farm *farm_open(const atomic_bool *stop, Error *error) {
    Farm *farm = malloc(sizeof *farm);
    Comm *comm = farm || fail_memory(error) ? comm_open(error) : NULL;
    if (!comm) {
        free(farm);
        return NULL;
    }
    *farm =
        (Farm){.comm = comm,
               .set = {.rank = comm_rank(comm), .ranks = comm_ranks(comm), .launched = launcher_present()},
               .worker_loop = {.comm = comm, .set = &farm->set, .stop = stop}};
    worker_set_init(&farm->set);
    return farm;
}

int farm_rank(const Farm *farm) {
    return comm_rank(farm->comm);
}

int farm_ranks(const Farm *farm) {
    return comm_ranks(farm->comm);
}

const WorkerInfo *farm_workers(const Farm *farm, int *count) {
    *count = farm->master_loop.worker_count;
    return farm->master_loop.workers;
}

int64_t farm_cpu_threads(const Farm *farm) {
    return farm->cpu_threads;
}

void farm_serve(Farm *farm) {
    worker_loop_run(&farm->worker_loop);
}

RoundEnd farm_run_round(Farm *farm, Master *master, Error *error) {
    return master_loop_run(&farm->master_loop, master, error);
}

const int64_t *farm_peak_memory(const Farm *farm) {
    return farm->master_loop.peak_memory;
}

void farm_close(Farm *farm, int code) {
    const int silent = farm->started && farm_rank(farm) == 0 ? master_loop_quit(&farm->master_loop) : -1;
    if (comm_broken(farm->comm) && farm_ranks(farm) > 1) {
        message("rank %d ran out of memory. Ask for more, and add --resume.", farm_rank(farm));
        comm_abort(farm->comm, EXIT_FAILURE);
    }
    if (silent > 0) {
        message("rank %d does not answer, so MPI is told to end the job. The result file is not affected.",
                silent);
        comm_abort(farm->comm, code);
    }
    worker_set_close(&farm->set);
    comm_close(farm->comm);
    master_loop_close(&farm->master_loop);
    free(farm);
}
