/* The lives of processes and threads. An id that was never announced gets one all the same. */
#pragma once

#include "analysis/replay/process.h"
#include "analysis/replay/state.h"

void tasks_init(Replay *replay);
void tasks_clear(Replay *replay);

Process *process_get(Replay *replay, uint32_t pid);
Thread *thread_look_up(Replay *replay, uint32_t pid, uint32_t tid, uint64_t time_ns);
void thread_rename(Replay *replay, Thread *thread, const char *name);

void tasks_start(Replay *replay, const Np__Event *event);
void tasks_exit(Replay *replay, const Np__Event *event);
void tasks_exec(Replay *replay, const Np__Event *event);
void tasks_note_usage(Replay *replay, const Np__Event *event);

/* Between the kernel's readings, first touches and unmappings keep the figure up to date. */
void tasks_add_resident(Replay *replay, Process *process, uint16_t node, double bytes);

static inline Thread *thread_get(Replay *replay, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Thread *thread = replay->tasks.thread_cache[tid % THREAD_CACHE_SLOTS];
    if (thread && thread->tid == tid && thread->pid == pid)
        return thread;
    return thread_look_up(replay, pid, tid, time_ns);
}
