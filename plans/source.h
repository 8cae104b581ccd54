/* Opens whatever a user gives as DATA. */
#pragma once

#include "plans/folder.h"

/* A path that does not exist is taken for a folder, so that a node which cannot see the plans can say so. */
Source *source_open(const char *path, PipePolicy pipes, Error *error);
