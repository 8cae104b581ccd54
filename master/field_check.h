/* Which buildings already have their saved field. A file counts only if its checksum is the one in the row.
 */
#pragma once

#include "plans/fields.h"
#include "results/results.h"

/* Returns a state for each row, for the caller to free; or NULL without memory. Warns of the files in
 * `folder` that lie where a field is about to be saved. */
FieldState *field_check(const Results *results, const char *folder, Notify *notify);
