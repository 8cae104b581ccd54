/* Times and sizes as users type them. A bare number is refused, since each scheduler and site would
 * read it in another unit. On failure `expected` says what would do, to follow "--time takes". */
#pragma once

#include "common/error.h"

/* "90m", "1.5h", "1d12h" or "01:30:00", rounded up to the whole minutes that schedulers count in. */
bool units_minutes(const char *text, int *minutes, Error *expected);

/* "500M", "2G", "1.5GB" or "2GiB", all powers of 1024, rounded up to whole mebibytes. */
bool units_mebibytes(const char *text, int *mebibytes, Error *expected);
