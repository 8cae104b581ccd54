#include "report/document.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/files.h"

bool document_is(const char *path, const char *suffix) {
    const size_t length = strlen(path), tail = strlen(suffix);
    return length >= tail && strcasecmp(path + length - tail, suffix) == 0;
}

bool document_save(const char *path, const Buffer *contents, Error *error) {
    if (contents->failed)
        return fail_memory(error);
    Path draft;
    if (!path_format(&draft, error, "%s/.heatfarm-%ld.part", path_folder(path).text, (long)getpid()))
        return false;
    const int descriptor = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_errno(error, "cannot write %s", path);
    const bool written = files_write_all(descriptor, contents->data, contents->size);
    if (close(descriptor) == 0 && written && rename(draft.text, path) == 0)
        return true;
    error_set_errno(error, "cannot write %s", path);
    unlink(draft.text);
    return false;
}
