#include "plans/fields.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/fingerprint.h"
#include "common/random.h"
#include "plans/npy/npy.h"

static bool field_path(Path *path, const char *folder, const char *id, Error *error) {
    return path_format(path, error, "%s/%s_field.npy", folder, id);
}

FieldState field_state(const char *folder, const char *id, uint64_t checksum) {
    Path path;
    Error unusable;
    if (!id_check(id, &unusable) || !field_path(&path, folder, id, &unusable) || access(path.text, F_OK) != 0)
        return FIELD_MISSING;
    return checksum != 0 && fingerprint_contents(path.text) == checksum ? FIELD_SAVED : FIELD_FOREIGN;
}

/* Synced before it is renamed, because the journal will soon say that this building is done. */
static bool write_field(const Plan *plan, int descriptor, const char *path, Error *error) {
    const bool ok =
        (npy_write_doubles(descriptor, plan->field, plan->rows, plan->cols) && fdatasync(descriptor) == 0) ||
        fail_errno(error, "cannot write %s", path);
    return (close(descriptor) == 0 || fail_errno(error, "cannot write %s", path)) && ok;
}

bool field_save(const Plan *plan, const char *folder, const char *id, uint64_t *checksum, Error *error) {
    /* Thread numbers repeat from node to node, but not in the same microsecond. */
    const uint64_t writer = random_mix((uint64_t)(clock_unix() * 1e6)) ^ (uint64_t)gettid();
    Path path, draft;
    if (!id_check(id, error) || !field_path(&path, folder, id, error) ||
        !path_format(&draft, error, "%s/.%s_field.%016llx.part", folder, id, (unsigned long long)writer))
        return false;
    const int descriptor = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return fail_errno(error, "cannot write %s", path.text);
    bool ok = write_field(plan, descriptor, path.text, error);
    *checksum = ok ? fingerprint_contents(draft.text) : 0;
    if (ok && (*checksum == 0 || rename(draft.text, path.text) != 0))
        ok = fail_errno(error, "cannot write %s", path.text);
    if (!ok)
        unlink(draft.text);
    return ok;
}

void fields_remove_drafts(const char *folder, const IdIndex *buildings) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (fnmatch(".*_field.+([0-9a-f]).part", name, FNM_EXTMATCH) != 0)
            continue;
        char id[sizeof entry->d_name];
        snprintf(id, sizeof id, "%.*s", (int)(strrchr(name, '_') - name) - 1, name + 1);
        if (id_index_find(buildings, id) >= 0)
            unlinkat(dirfd(listing), name, 0);
    }
    closedir(listing);
}
