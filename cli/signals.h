/* Signals, for the commands that run a farm. */
#pragma once

#include <stdatomic.h>

#include "cli/command.h"

/* From now on, the signals with which users and schedulers end a job only turn the returned flag true.
 * A second Ctrl-C kills at once. */
const atomic_bool *signals_catch(void);

/* Exits with `code` if the process is still there after `seconds`. */
void signals_exit_within(unsigned seconds, ExitCode code);
