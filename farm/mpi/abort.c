/* Ending the whole job from one rank. */
#include <stdlib.h>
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

void comm_abort(Comm *comm, int code) {
    let_launcher_read(STDOUT_FILENO);
    let_launcher_read(STDERR_FILENO);
    if (comm->uses_mpi && deaths_tolerate() && runtime_kill_others(comm))
        _exit(code);
    if (comm->uses_mpi)
        MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}
