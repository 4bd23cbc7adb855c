#include "collector/sampler/open_error.h"

#include <errno.h>

#include "base/error.h"

#define START_SERVICE "  Start the service:  sudo systemctl enable --now numaprofd"

static bool explain_rights(GError **error, const PerfHost *host, const PlannedEvent *event,
                           pid_t pid, int errnum)
{
    long present = perf_host_read_number(host, "/proc/sys/kernel/perf_event_paranoid", 2);
    long needed = pid < 0 ? 0 : event->attr.exclude_kernel ? 2 : 1;
    if (pid > 0)
        return error_set(error, ERROR_PERMISSION,
                         "cannot sample process %d: it belongs to another user, has more "
                         "privileges, or is not dumpable.\n  Run numaprof as its owner or as root.",
                         pid);
    if (present > needed && errnum == EACCES)
        return error_set(error, ERROR_PERMISSION,
                         "cannot sample %s%s: kernel.perf_event_paranoid is %ld, and %ld or less "
                         "is needed.\n" START_SERVICE
                         "\n  or lower it:        sudo sysctl kernel.perf_event_paranoid=%ld",
                         event->name, pid < 0 ? " on whole CPUs" : "", present, needed, needed);
    return error_set(error, ERROR_PERMISSION,
                     "cannot sample %s: a seccomp filter or a security module forbids "
                     "perf_event_open.\n  In a container, add the capability:  --cap-add PERFMON\n"
                     "  or attach from outside it.",
                     event->name);
}

bool open_error_set(GError **error, const PerfHost *host, const PlannedEvent *event, pid_t pid,
                    int errnum)
{
    switch (errnum) {
    case EACCES:
    case EPERM:
        return explain_rights(error, host, event, pid, errnum);
    case ENOSYS:
        return error_set(error, ERROR_UNSUPPORTED,
                         "this kernel or sandbox has no perf_event_open.\n"
                         "  Use a kernel built with CONFIG_PERF_EVENTS, outside the sandbox.");
    case EMFILE:
    case ENFILE:
        return error_set(error, ERROR_LIMIT,
                         "cannot sample %s: there are no file descriptors left.\n"
                         "  Raise the hard limit, which `ulimit -Hn` shows.",
                         event->name);
    case EBUSY:
        return error_set(error, ERROR_FAILED,
                         "cannot sample %s: another profiler has the counters to itself.\n"
                         "  Stop that one first.",
                         event->name);
    case EOPNOTSUPP:
        if (event->attr.precise_ip)
            return error_set(error, ERROR_UNSUPPORTED,
                             "the kernel has no precise sampling for %s, as in most virtual "
                             "machines.",
                             event->name);
        G_GNUC_FALLTHROUGH;
    default:
        return error_set(error, ERROR_UNSUPPORTED,
                         "the kernel refuses the event %s (type %u, config %#llx): %s.",
                         event->name, event->attr.type, event->attr.config, g_strerror(errnum));
    }
}
