#include "worker/crew.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/machine.h"
#include "common/text.h"

const char *const device_wish_names[] = {"auto", "cpu", "cuda", NULL};

#define NOTE(crew, ...) (buffer_printf(&(crew)->notes, __VA_ARGS__), buffer_append(&(crew)->notes, "", 1))

void crew_init(Crew *crew) {
    machine_host(crew->host, sizeof crew->host);
    event_init(&crew->bell);
}

/* Looks for a plan, not for the folder: an unmounted file system often leaves an empty one. */
static bool sees_data(Crew *crew, const char *sample) {
    if (*sample ? source_stamp(crew->job->source, sample) != 0 : access(crew->job->source->name, X_OK) == 0)
        return true;
    NOTE(crew,
         "%s cannot see the plans in %s, so it solves nothing and the other nodes do its share. Put "
         "the plans on a file system that every node mounts.",
         crew->host, crew->job->source->name);
    return false;
}

static int cpu_threads(const Crew *crew) {
    if (crew->wish->threads > 0)
        return crew->wish->threads;
    return crew->ranks == 1 || machine_setting("SLURM_CPUS_PER_TASK", 0) > 0 ? machine_cpus() : 1;
}

void crew_survey(Crew *crew, const char *sample, View *view) {
    const Wish *wish = crew->wish;
    *view = (View){.threads = cpu_threads(crew), .cpus = machine_affinity()};
    view->solves = !(wish->dedicated_master && crew->rank == 0) && sees_data(crew, sample);
    if (!view->solves || wish->device == WISH_CPU)
        return;
    bool present = false;
    view->card_count = cards_find(view->cards, &present, &crew->no_card);
    if (view->card_count == 0 && present && wish->device == WISH_AUTO)
        NOTE(crew, "%s has a GPU that cannot be used: %s", crew->host, crew->no_card.message);
}

static bool add_solver(Crew *crew, Solver *solver, Error *error) {
    if (!solver)
        return false;
    Solver **grown = realloc(crew->solvers, ((size_t)crew->count + 1) * sizeof(Solver *));
    if (!grown) {
        solver->close(solver);
        return fail_memory(error);
    }
    crew->solvers = grown;
    crew->solvers[crew->count++] = solver;
    solver->info.rank = crew->rank;
    text_copy(solver->info.host, sizeof solver->info.host, crew->host);
    return true;
}

static const Kernel *choose_kernel(const Crew *crew, Device device, Error *error) {
    const Kernel *kernel = crew->wish->kernel;
    return !kernel ? kernel_best(device, error) : kernel->usable(error) ? kernel : NULL;
}

/* Open MPI binds each of one or two ranks to a single core, unless it is told otherwise. */
static bool starved_by_binding(const View *view) {
    return CPU_COUNT(&view->cpus) <= machine_core_cpus() &&
           CPU_COUNT(&view->cpus) < sysconf(_SC_NPROCESSORS_ONLN);
}

static void note_binding(Crew *crew) {
    NOTE(crew, "a rank that wants several threads is bound to one core. Give mpirun '--bind-to none' or "
               "'--map-by slot:PE=N', or srun '--cpus-per-task N'; or start a lone process.");
}

static bool hire_threads(Crew *crew, const View *view, const Deal *deal, Error *error) {
    const Kernel *kernel = choose_kernel(crew, DEVICE_CPU, error);
    if (!kernel)
        return false;
    const bool wants_more =
        crew->wish->threads > 0 ? view->threads > CPU_COUNT(&view->cpus) : crew->ranks == 1;
    if (crew->launched && wants_more && starved_by_binding(view))
        note_binding(crew);
    else if (deal->node_threads > deal->node_cpus)
        NOTE(crew,
             "%d workers share %d CPU%s on a node, so they slow each other. Use fewer ranks or threads.",
             deal->node_threads, deal->node_cpus, text_plural((size_t)deal->node_cpus));
    for (int k = 0; k < view->threads; k++)
        if (!add_solver(crew, cpu_solver_open(crew->job, kernel, &crew->bell, error), error))
            return false;
    if (crew->job->measure_ceilings) {
        const Ceilings ceilings = kernel_ceilings(kernel);
        for (int k = 0; k < crew->count; k++)
            crew->solvers[k]->info.ceilings = ceilings;
    }
    return true;
}

static bool hire_cards(Crew *crew, const View *view, const Deal *deal, Error *error) {
    if (deal->idle_ranks > 0)
        NOTE(crew,
             "%d rank%s idle on a node with %d GPU%s. Launch one rank for each GPU, with the node's cores "
             "as its loaders; or use --device cpu.",
             deal->idle_ranks, deal->idle_ranks == 1 ? " is" : "s are", deal->node_cards,
             text_plural((size_t)deal->node_cards));
    if (deal->card_count == 0)
        return true;
    const Kernel *kernel = choose_kernel(crew, DEVICE_CUDA, error);
    if (!kernel)
        return false;
    if (crew->launched && crew->wish->threads != 1 && starved_by_binding(view))
        note_binding(crew);
    const int threads = crew->wish->threads > 0 ? crew->wish->threads : machine_cpus();
    for (int k = 0; k < deal->card_count; k++) {
        const int share = (threads + deal->card_count - 1 - k) / deal->card_count;
        Solver *solver =
            gpu_solver_open(crew->job, kernel, deal->ordinals[k], share > 0 ? share : 1, &crew->bell, error);
        if (!add_solver(crew, solver, error))
            return false;
    }
    return true;
}

bool crew_hire(Crew *crew, const View *views, int count, int place, Error *error) {
    const View *view = &views[place];
    Deal deal;
    if (!view->solves)
        return true;
    if (!deal_node(&deal, views, count, place, error))
        return false;
    if (deal.node_cards == 0 && crew->wish->device == WISH_CUDA)
        return fail(error, "%s has no GPU to solve on: %s", crew->host, crew->no_card.message);
    if (crew->job->fields && !files_make_folder(crew->job->fields, error))
        return false;
    if (deal.node_cards > 0 ? hire_cards(crew, view, &deal, error) : hire_threads(crew, view, &deal, error))
        return true;
    return crew->ranks > 1 ? fail(error, "on %s: %s", crew->host, error->message) : false;
}

void crew_close(Crew *crew) {
    for (int k = 0; k < crew->count; k++)
        crew->solvers[k]->close(crew->solvers[k]);
    free(crew->solvers);
    buffer_free(&crew->notes);
    event_destroy(&crew->bell);
}
