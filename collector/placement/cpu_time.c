#include "collector/placement/cpu_time.h"

#include <unistd.h>

#include "base/clock.h"
#include "collector/placement/proc_files.h"

void cpu_time_read(CpuTimeReading *last, pid_t pid, int pidfd, uint64_t time_ns, Sequencer *out)
{
    ProcStat stat;
    if (!proc_read_stat(pid, 0, &stat) || !proc_is_running(pidfd))
        return;
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    CpuTimeReading now = {
        .time_ns = MAX(time_ns, last->time_ns),
        .user_ns = MAX(stat.user_ticks * tick_ns, last->user_ns),
        .kernel_ns = MAX(stat.kernel_ticks * tick_ns, last->kernel_ns),
        .page_faults = MAX(stat.page_faults, last->page_faults),
    };
    Np__CpuTime change = NP__CPU_TIME__INIT;
    change.interval_ns = now.time_ns - last->time_ns;
    change.user_ns = now.user_ns - last->user_ns;
    change.kernel_ns = now.kernel_ns - last->kernel_ns;
    change.page_faults = now.page_faults - last->page_faults;
    *last = now;
    if (!out || change.user_ns + change.kernel_ns + change.page_faults == 0)
        return;
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = now.time_ns;
    event.pid = event.tid = (uint32_t)pid;
    event.what_case = NP__EVENT__WHAT_CPU_TIME;
    event.cpu_time = &change;
    sequencer_add_event(out, &event);
}
