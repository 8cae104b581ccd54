#include "common/row.h"

#include <math.h>
#include <stddef.h>

const char *const status_names[] = {"pending", "solved", "failed", NULL};
const char *const stopped_by_names[] = {"", "tolerance", "cap", "count", NULL};

Row row_pending(const char *id, int64_t list_index) {
    return (Row){
        .id = id,
        .error = "",
        .list_index = list_index,
        .answer = {.mean_temp = NAN, .std_temp = NAN, .pct_above_18 = NAN, .pct_below_15 = NAN},
        .run = -1,
        .worker = -1,
        .started = NAN,
        .load_seconds = NAN,
        .solve_seconds = NAN,
        .finished = NAN,
    };
}
