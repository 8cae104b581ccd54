#include "plans/source.h"

Source *source_open(const char *path, PipePolicy pipes, Error *error) {
    return folder_open(path, pipes, error);
}
