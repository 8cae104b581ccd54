/* What Open MPI 5 leaves undone under --with-ft ulfm, done through PMIx, by which it talks to its launcher.
 * That library is loaded by then. Its headers are often not installed, so this file declares its part of the
 * standard ABI. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "farm/mpi/state.h"

enum { PMIX_OK = 0, PMIX_HANDLED = -334, PMIX_ENDED_BY_SIGNAL = -402, PMIX_EXITED_NONZERO = -404 };
enum { PMIX_TYPE_BOOL = 1, PMIX_TYPE_PROCESS = 22, PMIX_RANGE_THIS_PROCESS = 7 };

typedef struct {
    char job[256];
    uint32_t rank;
} PmixProcess;

typedef void PmixDone(int status, void *context);
typedef void PmixHandled(int status, void *results, size_t count, PmixDone *done, void *own, void *context);
typedef void PmixHandler(size_t handler, int event, const PmixProcess *source, void *infos, size_t info_count,
                         void *results, size_t result_count, PmixHandled *handled, void *context);

static struct {
    void *(*create_info)(size_t count);
    void (*free_info)(void *infos, size_t count);
    int (*load_info)(void *info, const char *key, const void *value, uint16_t type);
    int (*control_job)(const PmixProcess *targets, size_t count, const void *infos, size_t info_count,
                       void **results, size_t *result_count);
    int (*add_handler)(int *events, size_t count, void *infos, size_t info_count, PmixHandler *handler,
                       void (*added)(int status, size_t handler, void *context), void *context);
    int (*notify)(int event, const PmixProcess *source, uint8_t range, const void *infos, size_t count,
                  PmixDone *done, void *context);
} pmix;

static bool find_functions(void) {
    const struct {
        void *function;
        const char *name;
    } wanted[] = {{(void *)&pmix.create_info, "PMIx_Info_create"},
                  {(void *)&pmix.free_info, "PMIx_Info_free"},
                  {(void *)&pmix.load_info, "PMIx_Info_load"},
                  {(void *)&pmix.control_job, "PMIx_Job_control"},
                  {(void *)&pmix.add_handler, "PMIx_Register_event_handler"},
                  {(void *)&pmix.notify, "PMIx_Notify_event"}};
    for (size_t k = 0; !pmix.notify && k < COUNT_OF(wanted); k++) {
        void *address = dlsym(RTLD_DEFAULT, wanted[k].name);
        if (!address)
            return false;
        memcpy(wanted[k].function, (const void *)&address, sizeof address);
    }
    return true;
}

static void free_info(int status, void *info) {
    (void)status;
    pmix.free_info(info, 1);
}

/* NULL if memory runs out. */
static void *make_info(const char *key, const void *value, uint16_t type) {
    void *info = pmix.create_info(1);
    if (info)
        pmix.load_info(info, key, value, type);
    return info;
}

/* On PMIx's own thread. */
static void report_exit(size_t handler, int event, const PmixProcess *source, void *infos, size_t info_count,
                        void *results, size_t result_count, PmixHandled *handled, void *context) {
    (void)handler, (void)event, (void)infos, (void)info_count, (void)results, (void)result_count;
    void *who = make_info("pmix.evproc", source, PMIX_TYPE_PROCESS);
    if (who &&
        pmix.notify(PMIX_ENDED_BY_SIGNAL, source, PMIX_RANGE_THIS_PROCESS, who, 1, free_info, who) != PMIX_OK)
        pmix.free_info(who, 1);
    handled(PMIX_HANDLED, NULL, 0, NULL, NULL, context);
}

void runtime_count_exits_as_deaths(void) {
    if (find_functions())
        pmix.add_handler(&(int){PMIX_EXITED_NONZERO}, 1, NULL, 0, report_exit, NULL, NULL);
}

bool runtime_kill_others(const Comm *comm) {
    const char *job = getenv("PMIX_NAMESPACE");
    if (!job || !find_functions())
        return false;
    PmixProcess *others = calloc((size_t)comm->ranks, sizeof *others);
    size_t count = 0;
    for (int rank = 0; others && rank < comm->ranks; rank++) {
        if (rank != comm->rank) {
            text_copy(others[count].job, sizeof others[count].job, job);
            others[count++].rank = (uint32_t)rank;
        }
    }
    void *order = count > 0 ? make_info("pmix.jctrl.kill", &(bool){true}, PMIX_TYPE_BOOL) : NULL;
    const bool killed = order && pmix.control_job(others, count, order, 1, NULL, NULL) == PMIX_OK;
    if (order)
        pmix.free_info(order, 1);
    free(others);
    return killed;
}
