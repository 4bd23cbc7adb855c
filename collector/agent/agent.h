/* The agent's life in a process and a thread, and the way in and out for every hook. */
#pragma once

#include "collector/agent/lane.h"

#define NO_GENERATION UINT32_MAX

typedef struct {
    uint32_t generation; /* the lane and its memo are good while this equals the process's */
    uint32_t forks;      /* the process's count when the thread last asked for a lane */
    uint32_t tid;        /* or 0 until it has been asked for */
    bool busy;           /* inside the agent: a signal handler that allocates must stay out */
    bool in_allocator;   /* inside one that takes its own memory from malloc */
    bool starting;       /* inside agent_start() */
    Lane *lane;
    void *last_block;
    uint64_t fork_ns; /* when it last called fork() */
    StackBounds stack;
} AgentThread;

/* Any fork wipes this page, even one that runs no handlers. */
typedef struct {
    _Alignas(AGENT_PAGE_BYTES) _Atomic uint32_t generation; /* never 0 while the agent logs */
    _Atomic uint32_t phase;
} AgentState;

extern HIDDEN __thread AgentThread agent_thread;
extern HIDDEN AgentState agent_state;

/* The process has a plan and no recording, so small blocks are of no interest. */
extern HIDDEN bool agent_only_places;

/* Looks up the real functions and joins the recording, the first time that it is called. */
void agent_start(void);

/* Whether this process logs. In the child of a fork it joins the recording first. */
bool agent_is_logging(void);

/* Makes every thread drop the stacks that it remembers. */
void agent_forget_code(void);

Lane *agent_enter_slowly(void);

/* Whether the thread has a lane with a good memo, and is not inside the agent. */
ALWAYS_INLINE bool agent_is_ready(void)
{
    return agent_thread.generation ==
               atomic_load_explicit(&agent_state.generation, memory_order_relaxed) &&
           !agent_thread.busy;
}

ALWAYS_INLINE void agent_set_busy(bool busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    agent_thread.busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

/* The calling thread's lane, or NULL when it cannot log now. Follow success with agent_leave(). */
ALWAYS_INLINE Lane *agent_enter(void)
{
    if (UNLIKELY(!agent_is_ready()))
        return agent_enter_slowly();
    agent_set_busy(true);
    return agent_thread.lane;
}

ALWAYS_INLINE void agent_leave(void)
{
    agent_set_busy(false);
}

/* Logs between entering and leaving. A full ring without a reader turns the agent off. */
bool agent_write(Lane *lane, AgentRecord record);

/* Logs a record that needs no site. */
void agent_log(AgentRecord record);

/* The id by which a record refers to the text, or 0. */
uint32_t agent_name(const char *text, size_t length);

/* Logs the beginning of a block, with the time and the frame's site filled in. */
void agent_log_call(AgentRecord record, Frame frame, unsigned call);
