/* All that the samplers ask of the machine, so that a made-up one can take its place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/id_list.h"
#include "collector/sampler/perf_abi.h"

typedef struct {
    uint32_t type;
    uint64_t config[3];
} EventCode;

typedef struct PerfHost PerfHost;

/* What returns an int or a size returns a negative errno for a failure. */
struct PerfHost {
    /* A file of /sys or /proc without its trailing blanks, or NULL. Free it. */
    char *(*read_text)(const PerfHost *host, const char *path);
    /* A folder's entries, or NULL. Free them with g_strfreev(). */
    char **(*list_folder)(const PerfHost *host, const char *path);
    /* libpfm's code for an event of this CPU. Returns NULL, or its complaint. */
    const char *(*encode)(const PerfHost *host, const char *name, EventCode *code);
    /* Raises the limit towards `wanted` more descriptors, and says how many more fit. */
    size_t (*allow_descriptors)(const PerfHost *host, size_t wanted);

    int (*open)(const PerfHost *host, const struct perf_event_attr *attr, pid_t tid, int cpu,
                int group_fd);
    int (*control)(const PerfHost *host, int fd, unsigned long request, uintptr_t argument);
    ssize_t (*read)(const PerfHost *host, int fd, uint64_t *values, size_t size);
    void (*close)(const PerfHost *host, int fd);
    /* Maps an event's ring, and has its wake-ups reach the epoll descriptor. */
    int (*map)(const PerfHost *host, int fd, size_t bytes, int epoll_fd, void **memory);
    void (*unmap)(const PerfHost *host, void *memory, size_t bytes);

    /* Gives the CPU about a millisecond of loads and stores that miss its caches. */
    void (*exercise)(const PerfHost *host, void *buffer, size_t bytes);
    /* The CPUs that the calling thread may run on. False if that is unknown. */
    bool (*allowed_cpus)(const PerfHost *host, IdSet *cpus);
};

/* The machine that we run on. */
const PerfHost *perf_host_native(void);

/* The first event of a task makes the kernel patch its scheduler and wait for every CPU, for about
 * 15 ms. This gets that done ahead of time, and lasts for a second. */
void perf_host_warm_up(const PerfHost *host);

long perf_host_read_number(const PerfHost *host, const char *path, long fallback);
