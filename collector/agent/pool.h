/* The agent's end of the shared file: windows into it, and this process's journal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/agent/layout.h"
#include "collector/agent/lock.h"
#include "collector/agent/system.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
} AgentRange;

extern HIDDEN AgentPool *pool;

/* Opens the file of the CLI that an environment variable names. Negative where there is none. */
long pool_open_shared_file(const char *variable, uint64_t least_bytes);

/* Holds a descriptor for a moment, so call it before the program has threads. */
bool pool_open(void);
bool pool_has_reader(void);

/* Announces this process, at its start and again in the child of a fork. */
bool pool_join(uint64_t fork_ns, uint64_t start_ns);

void pool_report(AgentCondition condition);
void pool_count_loss(void);
bool pool_address_space_is_limited(void);

/* Call these when the limit on the address space has changed, and before an mlockall. */
void pool_read_limit(void);
void pool_expect_locking(void);

/* The lowest of the agent's private mappings that ends above the address. Without one, it starts
 * and ends at the highest address. */
AgentRange pool_next_private(uintptr_t address);

/* Takes the agent's lock, which the rest needs, or counts a loss. */
__attribute__((warn_unused_result)) bool pool_lock(void);

/* Zeroed memory, marked as the agent's own, or NULL. A fork's child gets a copy of the private
 * kind, and must not write to its parent's windows. */
void *pool_take_window(size_t bytes, uint64_t *offset);
void *pool_take_private(size_t bytes);

/* Fills in the time where it is 0, and the tail's size. */
bool pool_write_entry(AgentEntry entry, const void *tail, size_t tail_bytes);
