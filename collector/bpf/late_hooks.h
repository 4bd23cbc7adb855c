/* Programs of the probes that are loaded and attached only when they are needed, in the background.
 * They share the maps of the first load. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "collector/bpf/kernel_types.h"

struct probes_bpf;

/* The names of a group's programs begin with its prefix. */
#define STORM_HOOKS "storm_"
#define FUNCTION_HOOKS "function_"
#define LOCK_HOOKS "lock_"

/* Keeps all groups out of a load that has yet to happen. */
void late_hooks_leave_out(struct probes_bpf *first);

typedef struct LateHooks LateHooks;

/* `first` and its `types` must outlive the result. */
LateHooks *late_hooks_start(const struct probes_bpf *first, const KernelTypes *types,
                            const char *prefix);

typedef enum { LATE_HOOKS_LOADING, LATE_HOOKS_ATTACHED, LATE_HOOKS_REFUSED } LateHooksState;

LateHooksState late_hooks_state(const LateHooks *hooks);

/* The load that holds them, once they are attached. */
struct probes_bpf *late_hooks_load(const LateHooks *hooks);

/* Waits for the background work, and detaches them. */
void late_hooks_free(LateHooks *hooks);
