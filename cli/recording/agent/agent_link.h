/* The client's end of the agent: reads what it logs in every process of a recorded command. */
#pragma once

#include "cli/recording/resolver.h"

typedef struct AgentLink AgentLink;

AgentLink *agent_link_new(const char *library_path, Resolver *resolver, Sequencer *out,
                          GError **error);

/* Takes an environment, and returns it with what loads the agent. */
char **agent_link_environment(const AgentLink *link, char **environment);

/* The agent makes no system call to wake its reader. A poll for each of the daemon's batches is
 * enough, except while this is true: then poll every 10 ms or so. */
bool agent_link_is_busy(const AgentLink *link);

/* Empties the agent's rings into memory. */
void agent_link_poll(AgentLink *link);

/* Learns of execs and exits from a batch that has just arrived, before its samples are named. It
 * adds the note "agent-missing" for a program that ran without the agent. */
void agent_link_observe(AgentLink *link, const Batch *batch);

/* Sets the small-block site of samples that have just arrived. The resolver must have seen their
 * batch's events. */
void agent_link_name_samples(AgentLink *link, Sample *samples, size_t count);

/* Adds what was logged before the watermark to `out`. The resolver must have got that far. End
 * with UINT64_MAX, which brings the last totals. */
void agent_link_flush(AgentLink *link, uint64_t watermark_ns);

/* Whether the agent was logging the process's allocations at that time. */
bool agent_link_covers(const AgentLink *link, uint32_t pid, uint64_t time_ns);

void agent_link_free(AgentLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AgentLink, agent_link_free)
