/* The daemon's one load of the eBPF programs, or the reason why it has none. */
#pragma once

#include "collector/bpf/heap_probes.h"
#include "collector/bpf/probes.h"
#include "daemon/supervisor/routing/router.h"

typedef struct KernelProbes KernelProbes;

/* Loads in the background: any other call waits for that. `filling` is called from the main loop
 * when the ring should be drained. */
KernelProbes *kernel_probes_new(bool whole_machine, GSourceFunc filling, void *context);

/* NULL where they have loaded. */
const GError *kernel_probes_failure(KernelProbes *probes);

/* Unwatching takes effect at the next kernel_probes_settle(), since detaching hooks is slow. */
Watcher kernel_probes_watcher(KernelProbes *probes);
void kernel_probes_settle(KernelProbes *probes);

/* Counts a recording in, with a change of 1, or out. A shortcut is taken only if all allow it. */
void kernel_probes_count_recording(KernelProbes *probes, ProbeShortcuts allowed, int change);

bool kernel_probes_poll_pinning(KernelProbes *probes);

void kernel_probes_drain(KernelProbes *probes, Router *router);

/* For the request's process, which must be watched. Borrows the allocator's file. */
HeapProbes *kernel_probes_probe_heap(KernelProbes *probes, const Np__Start *start, int file_fd,
                                     GError **error);

/* From now on, keeps the stacks of every process's large mappings. */
bool kernel_probes_remember_mappings(KernelProbes *probes, GError **error);

/* Feeds the route those of one process that its peer could have read when they were made. */
void kernel_probes_recall(KernelProbes *probes, const Route *route, pid_t pid, uint64_t time_ns);

void kernel_probes_free(KernelProbes *probes);
