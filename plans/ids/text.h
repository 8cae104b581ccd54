/* Reads IDs from text: a plain list, or one column of a table. */
#pragma once

#include "plans/ids/draft.h"

/* Adds the IDs in `bytes`, whatever their encoding. */
bool ids_read_text(IdDraft *draft, const void *bytes, size_t size, Error *error);
