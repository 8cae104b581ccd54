/* Saved fields: a folder with one {id}_field.npy per building. */
#pragma once

#include "common/model/ids.h"
#include "common/model/plan.h"

/* Writes the plan's field, whole or not at all, even if two workers write it at once. The file is just what
 * numpy.save() writes, so the proof of whose it is goes into the row: its `checksum`, which is never 0. */
bool field_save(const Plan *plan, const char *folder, const char *id, uint64_t *checksum, Error *error);

typedef enum { FIELD_MISSING, FIELD_FOREIGN, FIELD_SAVED } FieldState;

/* FIELD_SAVED if the building's file has this checksum. No file has the checksum 0. */
FieldState field_state(const char *folder, const char *id, uint64_t checksum);

/* Removes the drafts of these buildings' fields, which a writer leaves if its process ends. Other shards
 * may be writing into the same folder, so other buildings' drafts stay. */
void fields_remove_drafts(const char *folder, const IdIndex *buildings);
