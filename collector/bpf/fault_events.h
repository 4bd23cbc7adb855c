/* The perf events that run an eBPF program at the end of each minor page fault. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct FaultEvents FaultEvents;

FaultEvents *fault_events_new(int program_fd, unsigned cpu_count);

/* Covers the process's threads and all that they start. Where that takes too many descriptors, it
 * covers every CPU. */
bool fault_events_cover_process(FaultEvents *events, pid_t pid, GError **error);

/* Says that a process is no longer watched. Returns true once half of the events are for such
 * processes. They cannot just be closed, since watched children may have inherited them. */
bool fault_events_release_process(FaultEvents *events, pid_t pid);

/* Adds the processes that are watched to a GArray of pid_t. */
typedef void WatchedLister(void *context, GArray *pids);

/* Replaces all events by new ones for the watched processes, and misses no fault in between. */
void fault_events_renew(FaultEvents *events, WatchedLister *list_watched, void *context);

/* Holds for the events that are added later too. */
void fault_events_set_paused(FaultEvents *events, bool is_paused);

/* A CPU's event dies when the CPU goes offline. Call this often; it paces itself. */
void fault_events_follow_hotplug(FaultEvents *events, uint64_t now_ns);

void fault_events_free(FaultEvents *events);
