#include "collector/sampler/perf_host.h"

#include <errno.h>
#include <glib.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/x86/cache_flush.h"

enum { SPARE_DESCRIPTORS = 64, CACHE_LINE_BYTES = 64 };

static char *native_read_text(const PerfHost *host G_GNUC_UNUSED, const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

static char **native_list_folder(const PerfHost *host G_GNUC_UNUSED, const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *name; (name = g_dir_read_name(folder));)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

static const char *native_encode(const PerfHost *host G_GNUC_UNUSED, const char *name,
                                 EventCode *code)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    int status = pfm_initialize();
    if (status == PFM_SUCCESS)
        status = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &argument);
    if (status != PFM_SUCCESS)
        return pfm_strerror(status);
    *code = (EventCode){attr.type, {attr.config, attr.config1, attr.config2}};
    return NULL;
}

static size_t native_allow_descriptors(const PerfHost *host, size_t wanted)
{
    g_auto(GStrv) open_now = native_list_folder(host, "/proc/self/fd");
    size_t taken = (open_now ? g_strv_length(open_now) : 0) + SPARE_DESCRIPTORS;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    if (limit.rlim_cur < taken + wanted) {
        struct rlimit beyond = {taken + wanted, taken + wanted};
        struct rlimit within = {limit.rlim_max, limit.rlim_max};
        if (beyond.rlim_max > limit.rlim_max && setrlimit(RLIMIT_NOFILE, &beyond) == 0)
            limit = beyond;
        else if (setrlimit(RLIMIT_NOFILE, &within) == 0)
            limit = within;
    }
    return limit.rlim_cur > taken ? limit.rlim_cur - taken : 0;
}

static int native_open(const PerfHost *host G_GNUC_UNUSED, const struct perf_event_attr *attr,
                       pid_t tid, int cpu, int group_fd)
{
    /* The kernel writes to the attributes when it refuses their size. */
    struct perf_event_attr copy = *attr;
    long fd = syscall(SYS_perf_event_open, &copy, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

static int native_control(const PerfHost *host G_GNUC_UNUSED, int fd, unsigned long request,
                          uintptr_t argument)
{
    return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

static ssize_t native_read(const PerfHost *host G_GNUC_UNUSED, int fd, uint64_t *values,
                           size_t size)
{
    ssize_t got = read(fd, values, size);
    return got < 0 ? -errno : got;
}

static void native_close(const PerfHost *host G_GNUC_UNUSED, int fd)
{
    close(fd);
}

static int native_map(const PerfHost *host G_GNUC_UNUSED, int fd, size_t bytes, int epoll_fd,
                      void **memory)
{
    /* Edge-triggered, since an event whose thread has ended reports a hang-up for ever. */
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return -errno;
    if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &interest) != 0) {
        int status = -errno;
        munmap(mapped, bytes);
        return status;
    }
    *memory = mapped;
    return 0;
}

static void native_unmap(const PerfHost *host G_GNUC_UNUSED, void *memory, size_t bytes)
{
    munmap(memory, bytes);
}

static void native_exercise(const PerfHost *host G_GNUC_UNUSED, void *buffer, size_t bytes)
{
    enum { ACCESSES = 8192, STRIDE_LINES = 1021 }; /* too wide a stride for the prefetchers */
    size_t lines = bytes / CACHE_LINE_BYTES;
    for (size_t i = 0; i < ACCESSES; i++) {
        char *line = (char *)buffer + i * STRIDE_LINES % lines * CACHE_LINE_BYTES;
        volatile char *cell = line;
        *cell = (char)(*cell + 1);
        cache_flush_line(line);
    }
}

static bool native_allowed_cpus(const PerfHost *host G_GNUC_UNUSED, IdSet *cpus)
{
    return id_set_of_affinity(0, cpus);
}

const PerfHost *perf_host_native(void)
{
    static const PerfHost native = {
        .read_text = native_read_text,
        .list_folder = native_list_folder,
        .encode = native_encode,
        .allow_descriptors = native_allow_descriptors,
        .open = native_open,
        .control = native_control,
        .read = native_read,
        .close = native_close,
        .map = native_map,
        .unmap = native_unmap,
        .exercise = native_exercise,
        .allowed_cpus = native_allowed_cpus,
    };
    return &native;
}

void perf_host_warm_up(const PerfHost *host)
{
    struct perf_event_attr nothing = {.size = sizeof nothing,
                                      .type = PERF_TYPE_SOFTWARE,
                                      .config = PERF_COUNT_SW_DUMMY,
                                      .disabled = true,
                                      .exclude_kernel = true};
    int fd = host->open(host, &nothing, 0, -1, -1);
    if (fd >= 0)
        host->close(host, fd);
}

long perf_host_read_number(const PerfHost *host, const char *path, long fallback)
{
    g_autofree char *text = host->read_text(host, path);
    gint64 number;
    if (text && g_ascii_string_to_signed(text, 10, G_MININT32, G_MAXINT32, &number, NULL))
        return number;
    return fallback;
}
