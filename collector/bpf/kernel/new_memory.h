/* Finds the new memory in a write to the current process's tree of memory areas. */
#pragma once

#include <linux/mman.h>

#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/x86/registers.h"

typedef struct {
    __u64 begin;
    __u64 end;
} AreaRange;

/* Narrows a write to the hole that it fills, since it also covers the neighbours that it merges
 * with. Returns 1 for a hole, 0 for none, and -1 where the tree cannot be read. */
static __always_inline int narrow_to_hole(AreaRange *range)
{
    TreeSlot slot = {0};
    if (!tree_find(&slot, range->begin))
        return -1;
    if (slot.entry) {
        if (slot.last >= range->end - 1)
            return 0;
        range->begin = slot.last + 1;
        if (!tree_find(&slot, range->begin))
            return -1;
    }
    if (slot.last < range->end - 1)
        range->end = slot.last + 1;
    return !slot.entry;
}

/* Like narrow_to_hole(), but some calls put new memory straight over old. */
static __always_inline int narrow_to_new_memory(AreaRange *range, const struct pt_regs *call)
{
    if (SYSCALL_NUMBER(call) == __NR_shmat && SYSCALL_ARG2(call))
        return range->begin == (SYSCALL_ARG2(call) & ~(BASE_PAGE_BYTES - 1));
    if (SYSCALL_NUMBER(call) != __NR_mmap || !(SYSCALL_ARG4(call) & MAP_FIXED))
        return narrow_to_hole(range);
    AreaRange fixed = {SYSCALL_ARG1(call), SYSCALL_ARG1(call) + page_align(SYSCALL_ARG2(call))};
    if (fixed.begin < range->begin || range->end < fixed.end)
        return 0; /* a neighbour is being split off */
    if (!(SYSCALL_ARG4(call) & MAP_HUGETLB))
        *range = fixed;
    return 1;
}

/* The mas_store functions trace before they change the tree, and their mas_wr helpers midway. */
static __always_inline bool is_before_the_write(const char *function)
{
    return (__u8)read_word(function + sizeof "mas") == 's';
}
