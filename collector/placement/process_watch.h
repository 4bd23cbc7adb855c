/* What /proc tells of a process: its state at the start, and changes that nothing else reports. */
#pragma once

#include "collector/placement/page_locator.h"

typedef struct ProcessWatch ProcessWatch;

/* Borrows all that it is given. With `poll_threads` it stands in for eBPF, and looks for changes
 * of affinity and policy. */
ProcessWatch *process_watch_new(pid_t pid, int pidfd, PageLocator *locator, bool poll_threads,
                                Sequencer *out);

/* Adds the threads with their names, affinity and policy and, with `memory`, the mappings and
 * their policies, all at that time. */
bool process_watch_snapshot(ProcessWatch *watch, uint64_t time_ns, bool memory, GError **error);

/* Says that the process has been sampled. The CPU time of one that sleeps is seldom read. */
void process_watch_note_running(ProcessWatch *watch);

/* A launcher joins a cpuset just before its exec, so that is read again soon. */
void process_watch_note_exec(ProcessWatch *watch);

/* Does a bounded share of the slow work: where the snapshot's pages live, memory by node, CPU
 * time, and polling. Call it every few milliseconds; it paces itself. True while pages remain to
 * scan. */
bool process_watch_tick(ProcessWatch *watch, uint64_t now_ns);

void process_watch_free(ProcessWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessWatch, process_watch_free)
