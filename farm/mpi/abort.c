/* Ending the whole job from one rank. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "farm/mpi/state.h"

/* MPICH's launcher drops what it has not yet read from a rank that aborts: the very words that say why. */
static void let_launcher_read(int stream) {
    const double deadline = clock_now() + 0.5;
    for (int unread; ioctl(stream, FIONREAD, &unread) == 0 && unread > 0 && clock_now() < deadline;)
        clock_sleep(COMM_LONGEST_PAUSE);
}

/* From the ABI of PMIx, through which Open MPI talks to its launcher. Its headers are often not installed. */
typedef struct {
    char job[256];
    uint32_t rank;
} PmixProcess;

typedef struct {
    void *(*create_info)(size_t count);
    int (*load_info)(void *info, const char *key, const void *value, uint16_t type);
    int (*control_job)(const PmixProcess *targets, size_t count, const void *infos, size_t info_count,
                       void **results, size_t *result_count);
} Pmix;

enum { PMIX_TYPE_BOOL = 1, PMIX_OK = 0 };

static bool find_function(void *function, const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

/* Asks the launcher to kill every other rank, even a stopped one. */
static bool kill_others(const Comm *comm) {
    Pmix pmix;
    const char *job = getenv("PMIX_NAMESPACE");
    if (!job || !find_function((void *)&pmix.create_info, "PMIx_Info_create") ||
        !find_function((void *)&pmix.load_info, "PMIx_Info_load") ||
        !find_function((void *)&pmix.control_job, "PMIx_Job_control"))
        return false;
    PmixProcess *others = calloc((size_t)comm->ranks, sizeof *others);
    size_t count = 0;
    for (int rank = 0; others && rank < comm->ranks; rank++) {
        if (rank != comm->rank) {
            text_copy(others[count].job, sizeof others[count].job, job);
            others[count++].rank = (uint32_t)rank;
        }
    }
    void *order = pmix.create_info(1);
    const bool killed = count > 0 && order &&
                        pmix.load_info(order, "pmix.jctrl.kill", &(bool){true}, PMIX_TYPE_BOOL) == PMIX_OK &&
                        pmix.control_job(others, count, order, 1, NULL, NULL) == PMIX_OK;
    free(others);
    return killed;
}

/* Where a job outlives its ranks, MPI_Abort() ends only its caller, and the others are not even told. */
void comm_abort(Comm *comm, int code) {
    let_launcher_read(STDOUT_FILENO);
    let_launcher_read(STDERR_FILENO);
    if (comm->uses_mpi && deaths_tolerate() && kill_others(comm))
        _exit(code);
    if (comm->uses_mpi)
        MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}
