/* Loads the eBPF programs that follow first touches, mappings, affinity, policy and threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "collector/bpf/credentials.h"
#include "collector/raw_record.h"

typedef struct Probes Probes;

/* With `whole_machine`, one load serves many recordings, and its hooks are attached only while
 * some process is watched. */
Probes *probes_open(bool whole_machine, GError **error);

/* Watches the process, and every process that it starts from now on, until each ends. The caller
 * keeps count of the recordings that want it, and rechecks its pidfd afterwards. */
bool probes_watch(Probes *probes, pid_t pid, GError **error);

/* Harmless for a process that is not watched, and allowed while draining. */
void probes_unwatch(Probes *probes, pid_t pid);

/* What the probes may do to stay cheap, at some cost in exactness. */
typedef struct {
    bool estimates_touches; /* during a storm of page faults */
    bool polls_pinning;     /* once the machine has had a storm of system calls */
} ProbeShortcuts;

/* At first, none is allowed. */
void probes_allow(Probes *probes, ProbeShortcuts shortcuts);

/* Whether threads' affinity and policy are polled now. */
bool probes_poll_pinning(const Probes *probes);

/* Readable when the ring is filling up. Drain on a timer as well. */
int probes_fd(const Probes *probes);

/* A task's start is handed on before anything else of that task, and a process's first touches
 * before its end. */
void probes_drain(Probes *probes, RawRecordFn deliver, void *context);

/* Whether a RAW_TASK_EXIT was made after the last thread of its process had begun to exit.
 * Threads that exit together may each say so. */
bool probes_record_ends_process(const RawRecord *record);

/* RAW_EXEC is made before the new program is mapped, when its rights are not yet known. A
 * RAW_EVENT follows before its first instruction, and for that one this gives the new rights. It
 * is NULL for any other record. */
const SavedCredentials *probes_record_exec_credentials(const RawRecord *record);

/* Whether the kernel took only the build for old ones, which has no heap probes. */
bool probes_are_legacy(const Probes *probes);

/* What heap_probes.c borrows. HeapEndRecords pushed to `ends` come out of the next drain. */
typedef struct {
    int on_call_fd;
    int on_return_fd;
    int watched_fd;
    GAsyncQueue *ends;
} HeapPrograms;

HeapPrograms probes_heap_programs(const Probes *probes);

void probes_free(Probes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probes, probes_free)
