/* What a worker is, as told to the master and kept in the result file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { DEVICE_CPU, DEVICE_CUDA } Device;

/* The most that one worker's hardware can do, measured on it; NaN where not measured. */
typedef struct {
    double flops;           /* float64 additions and multiplications per second, without fusing */
    double cache_bandwidth; /* bytes per second from where a room lives: L2 cache or shared memory */
    double bandwidth;       /* bytes per second from main or device memory */
} Ceilings;

/* A cell update is three additions and a multiplication. */
enum { FLOPS_PER_UPDATE = 4 };

typedef struct {
    int32_t rank;
    Device device;
    char host[72];
    char kernel[24];
    char model[96]; /* the processor's or the GPU's name */
    Ceilings ceilings;
    char best_kernel[24]; /* the fastest that its node has for that device; "" in files of 0.2.0 and before */
    /* These are for the master, and are not recorded. */
    int32_t width; /* buildings that it works on at once: 1 on a CPU */
    int32_t
        prefetch_depth; /* buildings that it should hold, started or not, to stay busy: at least `width` */
    bool shipped;       /* its plans come from rank 0 */
} WorkerInfo;

/* A CPU worker holds the building that it solves, and the next. */
enum { CPU_PREFETCH_DEPTH = 2 };

/* NULL-terminated, in the order of the enumeration. */
extern const char *const device_names[];
