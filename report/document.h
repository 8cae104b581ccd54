/* Pictures and pages as files. */
#pragma once

#include "common/buffer.h"

/* Whether `path` ends in `suffix`, in either case. */
bool document_is(const char *path, const char *suffix);

/* Writes the file whole or not at all, over any that has its name. */
bool document_save(const char *path, const Buffer *contents, Error *error);
