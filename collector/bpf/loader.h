/* What every eBPF object needs around its loading: quiet, a first run, and errors with a fix. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>

/* Call it before libbpf. Its messages go to GLib's debug log: G_MESSAGES_DEBUG=libbpf. */
bool loader_prepare(GError **error);

/* Returns 0 if tracing programs may use hash maps that grow, or else a negative errno. Ask before
 * loading such a uprobe program: kernels before 6.1 accept it, with a warning that taints them. */
int loader_try_growing_maps(void);

/* Explains libbpf's negative errno, and returns false. */
bool loader_fail(GError **error, int result, const char *action);

/* Runs a program once in the calling thread, where it learns the daemon's pid namespace. */
bool loader_calibrate(const struct bpf_program *program, GError **error);
