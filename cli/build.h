/* What this program was built from, for `info` and for result files. */
#pragma once

#include "common/buffer.h"
#include "common/text.h"

Short build_compiler(void);

/* Appends one line: compiler, MPI, HDF5 and CUDA. */
void build_describe(Buffer *line);
