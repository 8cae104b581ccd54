#include "common/worker_info.h"

#include <stddef.h>

const char *const device_names[] = {"cpu", "cuda", NULL};
