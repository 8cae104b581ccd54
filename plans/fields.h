/* Saved fields: a folder with one {id}_field.npy per building. */
#pragma once

#include "common/model/ids.h"
#include "common/model/plan.h"

/* Writes the plan's field, whole or not at all, even if two workers write it at once. */
bool field_save(const Plan *plan, const char *folder, const char *id, Error *error);

bool field_is_missing(const char *folder, const char *id);

/* Removes the drafts of these buildings' fields, which a writer leaves if its process ends. Other shards
 * may be writing into the same folder, so other buildings' drafts stay. */
void fields_remove_drafts(const char *folder, const IdIndex *buildings);
