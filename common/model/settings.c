#include "common/model/settings.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

const char *const method_names[] = {"jacobi", "leap", "steady", NULL};
const char *const stop_names[] = {"change", "residual", "fixed", NULL};

Settings settings_default(Method method, StopRule stop) {
    const double tol = method == METHOD_STEADY ? 1e-6 : stop == STOP_RESIDUAL ? 1e-2 : 1e-4;
    return (Settings){.method = method,
                      .stop = stop,
                      .tol = tol,
                      .max_sweeps = 20000,
                      .check_every = 500,
                      .warm_wall = WARM_WALL,
                      .cold_wall = COLD_WALL};
}

static void compare(Error *list, const char *flag, const char *this, const char *that) {
    if (strcmp(this, that) != 0)
        error_set(list, "%s%s--%s %s, not %s", list->message, *list->message ? "; " : "", flag, this, that);
}

static Short whole(int32_t value) {
    Short out;
    snprintf(out.text, sizeof out.text, "%d", value);
    return out;
}

bool settings_agree(const Settings *these, const Settings *those, Error *error) {
    Error list = {""};
    compare(&list, "method", method_names[these->method], method_names[those->method]);
    compare(&list, "stop", stop_names[these->stop], stop_names[those->stop]);
    if (these->stop != STOP_FIXED && those->stop != STOP_FIXED)
        compare(&list, "tol", text_number(these->tol).text, text_number(those->tol).text);
    compare(&list, "max-sweeps", whole(these->max_sweeps).text, whole(those->max_sweeps).text);
    if (these->stop == STOP_RESIDUAL && those->stop == STOP_RESIDUAL)
        compare(&list, "check-every", whole(these->check_every).text, whole(those->check_every).text);
    compare(&list, "warm-wall", text_number(these->warm_wall).text, text_number(those->warm_wall).text);
    compare(&list, "cold-wall", text_number(these->cold_wall).text, text_number(those->cold_wall).text);
    return *list.message ? fail(error, "%s", list.message) : true;
}
