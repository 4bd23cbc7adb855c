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

/* Keeps both groups out of a load that has yet to happen. */
void late_hooks_leave_out(struct probes_bpf *first);

typedef struct LateHooks LateHooks;

/* `first` and its `types` must outlive the result. */
LateHooks *late_hooks_start(const struct probes_bpf *first, const KernelTypes *types, const char *prefix);

/* False while they are on their way, and for good where the kernel refuses them. */
bool late_hooks_are_attached(const LateHooks *hooks);

/* Waits for the background work, and detaches them. */
void late_hooks_free(LateHooks *hooks);
