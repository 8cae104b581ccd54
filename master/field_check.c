#include "master/field_check.h"

#include <stdlib.h>

#include "common/parallel_for.h"

typedef struct {
    const Row *rows;
    const char *folder;
    FieldState *states;
} FieldCheck;

static void check_row(void *context, size_t place, int thread) {
    (void)thread;
    const FieldCheck *check = context;
    const Row *row = &check->rows[place];
    check->states[place] = field_state(check->folder, row->id, row->field_checksum);
}

FieldState *field_check(const Results *results, const char *folder, Notify *notify) {
    FieldCheck check = {.rows = results->rows,
                        .folder = folder,
                        .states = calloc(results->row_count + 1, sizeof *check.states)};
    if (!check.states)
        return NULL;
    parallel_for(results->row_count, check_row, &check);
    const char *first = NULL;
    size_t foreign = 0;
    for (size_t k = 0; k < results->row_count; k++)
        if (check.states[k] == FIELD_FOREIGN && foreign++ == 0)
            first = results->rows[k].id;
    if (foreign > 0)
        notify("warning: replacing %zu field%s in %s that no row of this result vouches for, such as that of "
               "'%s'. To keep another run's fields, give each run its own --save-fields folder.",
               foreign, text_plural(foreign), folder, first);
    return check.states;
}
