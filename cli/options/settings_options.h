/* The options that decide the numbers, for every command that solves. */
#pragma once

#include "cli/command.h"
#include "common/model/settings.h"

/* Their targets are in a Settings, which starts as settings_options_unset(). */
extern const Option settings_options[];

Settings settings_options_unset(void);

/* Fills in the defaults that depend on other options, and refuses what does not go together. */
void settings_options_finish(const Command *command, Settings *settings);
