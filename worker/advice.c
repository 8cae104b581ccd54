#include "worker/advice.h"

#include <string.h>

/* Each takes the place of the message's full stop. */
static const char *const endings[] = {
    [ERROR_INSTRUCTIONS] = ". Leave out --kernel to use the best that it has.",
    [ERROR_THREADS] = ", or ask for fewer with --threads.",
    [ERROR_NO_GPU] = ", or use --device cpu.",
    [ERROR_GPU_FULL] = ", ask for a smaller --batch, or use --device cpu.",
    [ERROR_GPU_MEMORY] = ", or use --device cpu.",
    [ERROR_SHARED_MEMORY] = ", or use --kernel cuda-simple.",
};

bool advise(Error *error) {
    if (error->code < COUNT_OF(endings) && endings[error->code])
        error_set(error, "%.*s%s", (int)strlen(error->message) - 1, error->message, endings[error->code]);
    return false;
}
