/* Joins the shards of one ID list into one result. */
#pragma once

#include "results/results.h"

/* Writes the result for the whole list to `path`, and counts its rows. Parts may overlap where they agree,
 * and may be unfinished or absent: what is lacking stays pending, and is named in a warning.
 * So are the parts that lack the rooms which others have.
 * Unless `overwrite`, it replaces an earlier result at `path` only if no solved row is lost or changed by
 * that. */
bool merge_results(const char *path, char *const *parts, size_t count, bool overwrite, Counts *counts,
                   Notify *notify, Error *error);
