/* Takes the probes off the tracepoints that every system call passes, once the machine makes many
 * calls. kernel/call_hooks.h and kernel/lock_hooks.h have what can take their place. */
#pragma once

#include <stdint.h>

#include "collector/bpf/late_hooks.h"

typedef struct CallHooks CallHooks;

/* The probes must be attached, and must outlive the result. `calls` is the machine's count. */
CallHooks *call_hooks_new(const ProbeLoads *loads, uint64_t calls);

/* Call it after each drain. */
void call_hooks_update(CallHooks *hooks, uint64_t calls, bool may_poll, uint64_t now_ns);

/* Whether threads' affinity and policy are polled now. */
bool call_hooks_poll_pinning(const CallHooks *hooks);

/* Goes back to the tracepoints at once, if they were left for polls. */
void call_hooks_stop_polling(CallHooks *hooks);

void call_hooks_free(CallHooks *hooks);
