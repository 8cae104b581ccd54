#include "kernels/cpu/tuned.h"

#include "kernels/cpu/reference.h"
#include "kernels/cpu/stop.h"

/* A long plan that is narrower than a tile would take many times its size in margins. */
static bool is_sliver(const Plan *plan) {
    return (plan->rows < 8 || plan->cols < 8) && (int64_t)plan->rows * plan->cols > 1 << 16;
}

bool tuned_solve(const CpuKernel *kernel, const Task *task) {
    if (is_sliver(task->plan))
        return reference_solve(task);
    Zones zones;
    bool ok = zones_open(&zones, kernel, task) && stop_advance(zones, task);
    for (int32_t k = 0; ok && k < zones.count; k++)
        ok = zone_confirm(&zones.zone[k], task) && zone_store(&zones.zone[k], task);
    zones_close(&zones);
    return ok;
}
