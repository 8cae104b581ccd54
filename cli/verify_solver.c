#include "cli/verify_solver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "plans/npy/npy.h"

#define PLAN_ID "plan"

bool rig_open(Rig *rig, Error *error) {
    const char *wish = getenv("TMPDIR"), *parent = wish && *wish ? wish : "/tmp";
    *rig = (Rig){0};
    if (!path_format(&rig->folder, error, "%s/heatfarm-verify-XXXXXX", parent))
        return false;
    if (!mkdtemp(rig->folder.text))
        return fail_errno(error, "cannot make a temporary folder in %s (TMPDIR chooses the place)", parent);
    if (!plan_paths(&rig->plan, rig->folder.text, PLAN_ID, error) ||
        !path_format(&rig->field, error, "%s/" PLAN_ID "_field.npy", rig->folder.text)) {
        rmdir(rig->folder.text);
        return false;
    }
    rig->job = (Job){.source = folder_open(rig->folder.text, PIPES_READ, error), .fields = rig->folder.text};
    event_init(&rig->bell);
    return true;
}

static void drop_solver(Rig *rig) {
    if (rig->solver)
        rig->solver->close(rig->solver);
    rig->solver = NULL;
}

void rig_close(Rig *rig) {
    drop_solver(rig);
    source_release(rig->job.source);
    event_destroy(&rig->bell);
    rmdir(rig->folder.text);
}

void rig_mount(Rig *rig, const Kernel *kernel, int card) {
    drop_solver(rig);
    rig->kernel = kernel;
    rig->card = card;
}

static bool ready_solver(Rig *rig, const Settings *settings, Error *error) {
    if (rig->solver && settings_agree(settings, &rig->job.settings, error))
        return true;
    drop_solver(rig);
    rig->job.settings = *settings;
    rig->solver = rig->kernel->device == DEVICE_CUDA
                      ? gpu_solver_open(&rig->job, rig->kernel, rig->card, 1, &rig->bell, error)
                      : cpu_solver_open(&rig->job, rig->kernel, &rig->bell, error);
    return rig->solver != NULL;
}

static bool write_grid(const Plan *plan, const Path *path, bool mask, Error *error) {
    const int file = open(path->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const bool written = file >= 0 && (mask ? npy_write_mask(file, plan->interior, plan->rows, plan->cols)
                                            : npy_write_doubles(file, plan->field, plan->rows, plan->cols));
    const bool closed = file >= 0 && close(file) == 0;
    return (written && closed) || fail_errno(error, "cannot write %s", path->text);
}

static bool await_answer(Rig *rig, Answer *answer, Error *error) {
    Outcome *outcome = NULL;
    bool sound = rig->solver->submit(rig->solver, 0, PLAN_ID) || fail_memory(error);
    while (sound && !outcome) {
        event_wait(&rig->bell, 1);
        sound = rig->solver->collect(rig->solver, &outcome, error);
    }
    const bool solved =
        sound && (outcome->row.status == STATUS_SOLVED || fail(error, "%s", outcome->row.error));
    if (solved)
        *answer = outcome->row.answer;
    free(outcome);
    if (!sound)
        drop_solver(rig);
    return solved;
}

static bool read_field(const Path *path, Plan *plan, Error *error) {
    NpyFile file;
    if (!npy_open(&file, path->text, error))
        return false;
    const bool fits = file.header.rows == plan->rows && file.header.cols == plan->cols;
    const bool read = fits ? npy_read_doubles(&file, plan->field, error)
                           : fail(error, "the saved field does not have the plan's shape");
    npy_close(&file);
    return read;
}

bool rig_solve(void *context, Plan *plan, const Settings *settings, Answer *answer, Error *error) {
    Rig *rig = context;
    const bool solved = ready_solver(rig, settings, error) &&
                        write_grid(plan, &rig->plan.domain, false, error) &&
                        write_grid(plan, &rig->plan.interior, true, error) &&
                        await_answer(rig, answer, error) && read_field(&rig->field, plan, error);
    unlink(rig->plan.domain.text);
    unlink(rig->plan.interior.text);
    unlink(rig->field.text);
    return solved;
}
