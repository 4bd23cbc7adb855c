/* The eBPF programs of a recording. */
#include "collector/bpf/kernel/call_hooks.h"
#include "collector/bpf/kernel/estimated_touches.h"
#include "collector/bpf/kernel/heap.h"
#include "collector/bpf/kernel/lifetimes.h"
#include "collector/bpf/kernel/lock_hooks.h"

/* The kernel lends its tracing helpers only to programs that declare a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The daemon runs this once, before it attaches the others. It returns 0 if they can work. */
SEC("raw_tp")
int calibrate(void *context __attribute__((unused)))
{
    note_daemon_namespace();
    note_nodes_shift();
    note_lock_tracepoints();
    return KERNEL_FIELD(SYSCALL_NUMBER(user_registers())) != __NR_bpf;
}
