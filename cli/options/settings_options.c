#include "cli/options/settings_options.h"

#include <math.h>
#include <stdlib.h>

static const StopRule STOP_UNSET = STOP_FIXED + 1;

static bool option_temperature(const Option *option, const char *text, void *target, Error *expected) {
    (void)option;
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(fabs(value) <= TEMPERATURE_LIMIT))
        return fail(expected, "a temperature in °C, such as 22.5, of at most %g", TEMPERATURE_LIMIT);
    *(double *)target = value;
    return true;
}

const Option settings_options[] = {
    {.name = "method",
     .help = "jacobi (the default) does every sweep; leap gives the same table for a tenth of the work; "
             "steady finds the true steady state",
     .parse = option_choice,
     .offset = offsetof(Settings, method),
     .choices = method_names},
    {.name = "stop",
     .help = "Stop once a sweep's largest change is below --tol (the default), once the residual's L2 norm "
             "is, or after exactly --max-sweeps",
     .parse = option_choice,
     .offset = offsetof(Settings, stop),
     .choices = stop_names},
    {.name = "tol",
     .value = "X",
     .help = "Default 1e-4; 1e-2 for --stop residual; for --method steady the largest error, 1e-6 °C",
     .parse = option_positive,
     .offset = offsetof(Settings, tol)},
    {.name = "max-sweeps",
     .value = "N",
     .help = "Stop after N sweeps at the latest (default 20000)",
     .parse = option_whole,
     .offset = offsetof(Settings, max_sweeps)},
    {.name = "check-every",
     .value = "N",
     .help = "Sweeps between tests of the residual (default 500)",
     .parse = option_count,
     .offset = offsetof(Settings, check_every)},
    {.name = "warm-wall",
     .value = "T",
     .help = "Give the walls at 25 °C this temperature instead",
     .parse = option_temperature,
     .offset = offsetof(Settings, warm_wall)},
    {.name = "cold-wall",
     .value = "T",
     .help = "Give the walls at 5 °C this temperature instead",
     .parse = option_temperature,
     .offset = offsetof(Settings, cold_wall)},
    {0},
};

Settings settings_options_unset(void) {
    Settings settings = settings_default(METHOD_JACOBI, STOP_CHANGE);
    settings.stop = STOP_UNSET;
    settings.tol = 0;
    return settings;
}

void settings_options_finish(const Command *command, Settings *settings) {
    if (settings->method == METHOD_STEADY && settings->stop != STOP_UNSET)
        command_misused(command, "--method steady takes no --stop: it ends once its error is below --tol.");
    if (settings->stop == STOP_UNSET)
        settings->stop = STOP_CHANGE;
    if (settings->tol == 0)
        settings->tol = settings_default(settings->method, settings->stop).tol;
}
