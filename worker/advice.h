/* The core's errors name no command-line option. This adds the ones that would help. */
#pragma once

#include "common/error.h"

/* Extends the remedy that the error ends with, once, going by its code. Returns false, for `return`. */
bool advise(Error *error);
