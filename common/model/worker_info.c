#include "common/model/worker_info.h"

#include <stddef.h>

const char *const device_names[] = {"cpu", "cuda", NULL};
