#include "farm/process.h"

#include <stdio.h>
#include <string.h>

#include "common/files.h"

enum { LARGEST_FILE = 16 << 20 };

/* The caller frees it. Empty if it cannot be read. */
static Buffer read_entry(pid_t pid, const char *entry) {
    Path path;
    Buffer contents = {0};
    Error ignored;
    if (!path_format(&path, &ignored, "/proc/%d/%s", (int)pid, entry) ||
        !files_read(path.text, LARGEST_FILE, &contents, &ignored))
        buffer_clear(&contents);
    return contents;
}

Process process_find(pid_t pid) {
    /* "PID (NAME) STATE PARENT GROUP SESSION TERMINAL ...", where NAME may hold anything. */
    Buffer line = read_entry(pid, "stat");
    char *open = strchr(buffer_text(&line), '('), *close = strrchr(buffer_text(&line), ')');
    Process process = {0};
    int parent, terminal;
    if (open && close && sscanf(close, ") %*c %d %*d %*d %d", &parent, &terminal) == 2) {
        process = (Process){.pid = pid, .parent = parent, .has_terminal = terminal != 0};
        *close = '\0';
        text_copy(process.name.text, sizeof process.name.text, open + 1);
    }
    buffer_free(&line);
    return process;
}

static bool entry_has(pid_t pid, const char *entry, const char *text) {
    Buffer contents = read_entry(pid, entry);
    const bool found = memmem(buffer_text(&contents), contents.size, text, strlen(text)) != NULL;
    buffer_free(&contents);
    return found;
}

bool process_command_has(pid_t pid, const char *text) {
    return entry_has(pid, "cmdline", text);
}

bool process_maps_have(pid_t pid, const char *text) {
    return entry_has(pid, "maps", text);
}

bool process_is_only_child(const Process *process) {
    char entry[40], alone[16];
    snprintf(entry, sizeof entry, "task/%d/children", (int)process->parent);
    snprintf(alone, sizeof alone, "%d ", (int)process->pid);
    Buffer children = read_entry(process->parent, entry);
    const bool only = strcmp(buffer_text(&children), alone) == 0;
    buffer_free(&children);
    return only;
}
