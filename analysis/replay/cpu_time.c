#include "analysis/replay/cpu_time.h"

#include "analysis/replay/tasks.h"

/* The kernel counts faults but does not time them. Its time in each short interval is put down to
 * faults as far as their number can explain it, at these generous prices. They include freeing the
 * page again, and the locks that faults on several CPUs wait for. */
#define FAULT_NS 12000.0
#define FAULT_NS_PER_BUSY_CPU 1000.0
#define HUGE_PAGE_NS_PER_BYTE 0.25

#define TWO_TICKS_NS 20e6

/* The kernel's figures are of whole processes, and cannot be filtered any finer. */
static bool filters_within_processes(const AnalysisOptions *options)
{
    return options->tid_count > 0 || options->thread_name || options->module || options->function;
}

void cpu_time_add(Replay *replay, const Np__Event *event)
{
    const Np__CpuTime *given = event->cpu_time;
    Process *process = process_get(replay, event->pid);
    double kernel_ns = (double)given->kernel_ns;
    double busy_cpus = ((double)given->user_ns + kernel_ns) / (double)MAX(given->interval_ns, 1);
    double fault_ns = FAULT_NS + FAULT_NS_PER_BUSY_CPU * MIN(busy_cpus, process->threads->len);
    /* The kernel's times move in ticks, so some of a fault's time may show in the next reading. */
    double explained_ns =
        (double)given->page_faults * fault_ns + process->huge_bytes_touched * HUGE_PAGE_NS_PER_BYTE;
    CpuTime time = {.user_ns = (double)given->user_ns, .page_faults = (double)given->page_faults};
    time.page_fault_ns = MIN(kernel_ns, explained_ns + process->unspent_fault_ns);
    time.other_kernel_ns = kernel_ns - time.page_fault_ns;
    process->unspent_fault_ns = CLAMP(explained_ns - kernel_ns, 0, TWO_TICKS_NS);
    process->huge_bytes_touched = 0;

    uint64_t middle_ns = event->time_ns - MIN(given->interval_ns / 2, event->time_ns);
    if (time_is_selected(replay, run_time(&replay->run, middle_ns)) &&
        !filters_within_processes(&replay->options))
        replay_emit(replay, (ReplayEvent){EVENT_CPU_TIME, .cpu_time = time});
}
