#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

bool path_format(Path *path, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return fail(error, "the path %.80s... is over %d bytes. Use a shorter one.", path->text,
                    PATH_MAX - 1);
    return true;
}

Path path_folder(const char *path) {
    Path folder;
    text_copy(folder.text, sizeof folder.text, path);
    char *slash = strrchr(folder.text, '/');
    if (slash)
        slash[slash == folder.text] = '\0';
    else
        text_copy(folder.text, sizeof folder.text, ".");
    return folder;
}

bool files_make_folder(const char *path, Error *error) {
    Path partial;
    if (!path_format(&partial, error, "%s/", path))
        return false;
    for (char *slash = strchr(partial.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(partial.text, F_OK) != 0 && mkdir(partial.text, 0777) != 0 && errno != EEXIST)
            return fail_errno(error, "cannot make the folder %s", path);
        *slash = '/';
    }
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return fail(error, "'%s' is not a folder. Choose another name.", path);
    return access(path, W_OK | X_OK) == 0 || fail_errno(error, "cannot write in the folder %s", path);
}

static bool read_to_end(int descriptor, const char *path, size_t limit, Buffer *contents, Error *error) {
    char block[1 << 16];
    for (size_t total = 0;;) {
        const ssize_t got = read(descriptor, block, sizeof block);
        if (got == 0)
            return true;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return fail_errno(error, "cannot read %s", path);
        total += (size_t)got;
        if (total > limit)
            return fail(error, "%s is over %zu bytes, the limit. Check that it is the right file.", path,
                        limit);
        buffer_append(contents, block, (size_t)got);
        if (contents->failed)
            return fail(error, "%s does not fit in memory. Ask for more memory.", path);
    }
}

bool files_read(const char *path, size_t limit, Buffer *contents, Error *error) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, "cannot read %s", path);
    const bool ok = read_to_end(descriptor, path, limit, contents, error);
    close(descriptor);
    return ok;
}

bool files_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(descriptor, (const char *)bytes + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

bool files_read_at(int descriptor, void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        errno = 0;
        const ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool files_are_same(const char *one, const char *other) {
    struct stat first, second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
