/* The few of the running kernel's types that an eBPF object names.
 *
 * Left to itself, libbpf reads all of the kernel's 150,000 types twice for each load, and searches
 * them once for each name. That takes three times as long as the rest of a load. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

typedef struct KernelTypes KernelTypes;

/* One serves any number of objects that are opened from the same code, also in other threads. */
KernelTypes *kernel_types_new(void);

/* What such an object has to be opened with. */
const struct bpf_object_open_opts *kernel_types_options(const KernelTypes *types);

/* Reads the kernel's types that the object names. Returns 0 or a negative errno. */
int kernel_types_read(KernelTypes *types, const struct bpf_object *object);

/* Loads the programs of the object that are set to load. Returns 0 or a negative errno. */
int kernel_types_load(const KernelTypes *types, struct bpf_object_skeleton *skeleton);

void kernel_types_free(KernelTypes *types);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelTypes, kernel_types_free)
