#include "common/headroom.h"

#include <stdlib.h>
#include <string.h>

#include "common/files.h"

enum { WORTH_ASKING = 64 << 20, REPORT_BYTE_LIMIT = 1 << 20 };

/* Where a version of control groups keeps its figures. The page cache is not counted as in use, since it
 * gives way. */
typedef struct {
    const char *controllers; /* its mark in /proc/self/cgroup */
    const char *mount, *limit, *in_use;
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
};

/* The file's text, or "" if it cannot be read. */
static const char *read_report(Buffer *text, const char *folder, const char *name) {
    Path path;
    Error ignored;
    buffer_clear(text);
    const bool ok = path_format(&path, &ignored, "%s/%s", folder, name) &&
                    files_read(path.text, REPORT_BYTE_LIMIT, text, &ignored);
    return ok ? buffer_text(text) : "";
}

/* The number after the `key` that starts a line, or -1 if there is none, as in the limit "max". */
static int64_t figure(const char *report, const char *key) {
    const char *at = strstr(report, key);
    while (at && at != report && at[-1] != '\n')
        at = strstr(at + 1, key);
    if (!at)
        return -1;
    char *end;
    const int64_t number = strtoll(at + strlen(key), &end, 10);
    return end > at + strlen(key) ? number : -1;
}

static int64_t left_on_node(const char *root, Buffer *text) {
    const char *report = read_report(text, root, "proc/meminfo");
    const int64_t available = figure(report, "MemAvailable:"), swap = figure(report, "SwapFree:");
    return available < 0 ? INT64_MAX : (available + (swap > 0 ? swap : 0)) * 1024;
}

/* Slurm sets its limit on the job's or the step's group, above the task's own. */
static int64_t left_in_groups(const char *root, const Hierarchy *hierarchy, Buffer *text) {
    int64_t least = INT64_MAX;
    const char *group = strstr(read_report(text, root, "proc/self/cgroup"), hierarchy->controllers);
    if (!group)
        return least;
    group += strlen(hierarchy->controllers);
    Path folder;
    Error ignored;
    if (!path_format(&folder, &ignored, "%s%s%.*s/", root, hierarchy->mount, (int)strcspn(group, "\n"),
                     group))
        return least;
    for (char *top = folder.text + strlen(root) + strlen(hierarchy->mount), *slash;
         (slash = strrchr(top, '/'));) {
        *slash = '\0';
        const int64_t limit = figure(read_report(text, folder.text, hierarchy->limit), "");
        if (limit < 0)
            continue;
        const int64_t in_use = figure(read_report(text, folder.text, "memory.stat"), hierarchy->in_use);
        const int64_t left = in_use > limit ? 0 : limit - (in_use > 0 ? in_use : 0);
        least = left < least ? left : least;
    }
    return least;
}

int64_t headroom_measure(const char *root) {
    Buffer text = {0};
    int64_t least = left_on_node(root, &text);
    for (size_t k = 0; k < COUNT_OF(hierarchies); k++) {
        const int64_t left = left_in_groups(root, &hierarchies[k], &text);
        least = left < least ? left : least;
    }
    buffer_free(&text);
    return least;
}

bool headroom_allows(size_t bytes) {
    return bytes < WORTH_ASKING || bytes <= (uint64_t)headroom_measure("");
}
