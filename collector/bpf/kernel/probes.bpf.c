/* The eBPF programs of a recording. */
#include "collector/bpf/kernel/calls.h"
#include "collector/bpf/kernel/heap.h"
#include "collector/bpf/kernel/lifetimes.h"
#include "collector/bpf/kernel/touches.h"

/* The kernel lends its tracing helpers only to programs that declare a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The daemon runs this once, before it attaches the others. */
SEC("raw_tp")
int calibrate(void *context __attribute__((unused)))
{
    note_daemon_namespace();
    note_nodes_shift();
    return 0;
}
