/* What the forms of source have in common. */
#pragma once

#include "common/model/source.h"

/* Allocates a zeroed structure of `size` bytes that begins with a Source, with one reference and a copy of
 * `name`. free() releases both. */
Source *source_create(const SourceType *type, size_t size, const char *name, Error *error);
