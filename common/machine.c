#include "common/machine.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/text.h"

void machine_host(char *name, size_t size) {
    struct utsname system;
    text_copy(name, size, uname(&system) == 0 ? system.nodename : "unknown");
    text_make_printable(name);
}

/* Finds "key: value" in one of the kernel's text files. */
static bool read_field(const char *path, const char *key, char *value, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[256], *colon = NULL;
    while (!colon && fgets(line, sizeof line, file))
        colon = strncmp(line, key, strlen(key)) == 0 ? strchr(line, ':') : NULL;
    fclose(file);
    if (colon) {
        line[strcspn(line, "\n")] = '\0';
        text_copy(value, size, colon + 1 + strspn(colon + 1, " \t"));
    }
    return colon != NULL;
}

void machine_processor(char *name, size_t size) {
    struct utsname system;
    if (!read_field("/proc/cpuinfo", "model name", name, size))
        text_copy(name, size, uname(&system) == 0 ? system.machine : "unknown");
}

cpu_set_t machine_affinity(void) {
    cpu_set_t set;
    CPU_ZERO(&set);
    if (sched_getaffinity(0, sizeof set, &set) != 0)
        for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu-- > 0;)
            CPU_SET((size_t)cpu, &set);
    return set;
}

int machine_cpus(void) {
    const cpu_set_t set = machine_affinity();
    const int bound = CPU_COUNT(&set);
    const int granted = machine_setting(
        "SLURM_CPUS_PER_TASK", machine_setting("SLURM_CPUS_ON_NODE", machine_setting("LSB_DJOB_NUMPROC", 0)));
    return granted > 0 && granted < bound ? granted : bound;
}

int64_t machine_peak_memory(void) {
    /* getrusage() would count the parent's memory from before exec() too. */
    char kibibytes[32];
    return read_field("/proc/self/status", "VmHWM", kibibytes, sizeof kibibytes)
               ? strtoll(kibibytes, NULL, 10) * 1024
               : 0;
}

int machine_setting(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    if (!text)
        return otherwise;
    char *end;
    const long value = strtol(text, &end, 10);
    return end == text || value < 0 || value > INT_MAX ? otherwise : (int)value;
}
