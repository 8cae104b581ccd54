/* The program's commands. Each is defined by its own file. */
#pragma once

#include "cli/command.h"

extern const Command command_run, command_whatif, command_export, command_summary, command_status,
    command_check, command_generate, command_pack, command_unpack, command_merge, command_plot, command_scale,
    command_compare, command_report, command_script, command_verify, command_info, command_manual;

/* All of them, in the order of the help. NULL-terminated. */
extern const Command *const command_table[];
