/* Reads IDs from text: a plain list, or one column of a table. */
#pragma once

#include "plans/ids/draft.h"

/* Adds the IDs in `text`, which is what encoding_to_utf8() gives. */
bool ids_read_text(IdDraft *draft, Slice text, Error *error);
