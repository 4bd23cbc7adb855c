/* The perf events that run an eBPF program at the end of each minor page fault. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct FaultEvents FaultEvents;

/* Adds the processes that are watched to a GArray of pid_t. */
typedef void WatchedLister(void *context, GArray *pids);

FaultEvents *fault_events_new(int program_fd, unsigned cpu_count, WatchedLister *list_watched,
                              void *context);

/* Covers the process's threads and all that they start. Where that takes too many descriptors, it
 * covers every CPU. */
bool fault_events_cover_process(FaultEvents *events, pid_t pid, GError **error);

/* Says that a process is no longer watched. Its events cannot just be closed, since watched
 * children may have inherited them. So once half of all events are such, all are replaced. */
void fault_events_release_process(FaultEvents *events, pid_t pid);

/* Closes the events, since even one that is disabled slows every fault on the machine. */
void fault_events_pause(FaultEvents *events);
void fault_events_resume(FaultEvents *events);

/* A CPU's event dies when the CPU goes offline. Call this often; it paces itself. */
void fault_events_follow_hotplug(FaultEvents *events, uint64_t now_ns);

void fault_events_free(FaultEvents *events);
