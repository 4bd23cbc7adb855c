/* What differs between the two builds of the probes.
 *
 * The build with LEGACY_KERNEL is loaded where the kernel refuses the usual one, as Linux 5.10 and
 * 5.15 do. It has to be a second object: a verifier refuses an atomic instruction that it does not
 * know even in code that never runs. */
#pragma once

#include "collector/bpf/kernel/types.h"

#ifdef LEGACY_KERNEL

#define IS_LEGACY_KERNEL true

/* A function that is verified by itself may take pointers only from Linux 5.12. */
#define TAKES_POINTERS static __noinline

/* A field behind current_task() or user_registers(), whose types the verifier does not know. */
#define KERNEL_FIELD(field)                                                        \
    ({                                                                             \
        __typeof__(field) field_value;                                             \
        bpf_probe_read_kernel(&field_value, sizeof field_value, (void *)&(field)); \
        field_value;                                                               \
    })

static __always_inline struct task_struct *current_task(void)
{
    return (void *)bpf_get_current_task();
}

/* Before Linux 5.16, the first page of a huge page has the fields that a folio has now. This is a
 * macro because libbpf would look for a typedef of that name in the kernel. */
#define Folio struct page___before_folios

#else

#define IS_LEGACY_KERNEL false
#define TAKES_POINTERS __noinline
#define KERNEL_FIELD(field) (field)

static __always_inline struct task_struct *current_task(void)
{
    return bpf_get_current_task_btf();
}

#define Folio struct folio

#endif
