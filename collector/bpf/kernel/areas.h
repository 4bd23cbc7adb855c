/* Looks an address up in the current process's tree of memory areas.
 *
 * bpf_find_vma() gives up whenever a writer holds or wants the mmap lock, and cannot describe a
 * hole. This walk takes no lock, so it checks what it finds. */
#pragma once

#include "base/page.h"
#include "collector/bpf/kernel/legacy.h"
#include "collector/bpf/probe_records.h"

#define RED_BLACK_MAX_DEPTH 40 /* enough for a million areas */
#define MAPLE_MAX_DEPTH 10
#define MAPLE_LEAF 1
#define MAPLE_RANGE 2
#define MAPLE_ARANGE 3
#define MAPLE_RANGE_PIVOTS 15
#define MAPLE_ARANGE_PIVOTS 9

typedef struct TreeSlot {
    __u64 entry; /* a node on the way down, and at last the area, or 0 in a hole */
    __u64 last;  /* the highest address that the entry covers */
} TreeSlot;

static __always_inline __u64 page_align(__u64 bytes)
{
    return (bytes + BASE_PAGE_BYTES - 1) & ~(BASE_PAGE_BYTES - 1);
}

/* Moves to the child that covers the address, and returns the type of the node that it left. */
TAKES_POINTERS int tree_descend(TreeSlot *slot, __u64 address)
{
    if (!slot)
        return -1;
    int type = (slot->entry >> 3) & 0xf;
    void *node = (void *)(slot->entry & ~0xffULL);
    bool gaps = type == MAPLE_ARANGE;
    __u64 pivots[MAPLE_RANGE_PIVOTS];
    if (bpf_probe_read_kernel(pivots, sizeof pivots,
                              node + bpf_core_field_offset(struct maple_range_64, pivot)))
        return -1;

    __u64 index = 0;
    for (; index < MAPLE_RANGE_PIVOTS && !(gaps && index == MAPLE_ARANGE_PIVOTS); index++) {
        if (index > 0 && pivots[index] == 0)
            break;
        if (pivots[index] >= address) {
            slot->last = pivots[index];
            break;
        }
    }
    __u64 slots = gaps ? bpf_core_field_offset(struct maple_arange_64, slot)
                       : bpf_core_field_offset(struct maple_range_64, slot);
    slot->entry = read_word(node + slots + index * 8);
    return type;
}

/* Returns 1 if it came to a leaf. */
TAKES_POINTERS int tree_find(TreeSlot *slot, __u64 address)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    if (!slot || !bpf_core_field_exists(mm->mm_mt))
        return 0;
    slot->entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
    slot->last = ~0ULL;
    if ((slot->entry & 3) != 2)
        return 0;
    for (int depth = 0; depth < MAPLE_MAX_DEPTH; depth++) {
        int type = tree_descend(slot, address);
        if (type != MAPLE_RANGE && type != MAPLE_ARANGE)
            return type == MAPLE_LEAF;
    }
    return 0;
}

static __always_inline bool area_covers(__u64 area_address, struct mm_struct *mm, __u64 address)
{
    struct vm_area_struct *area = (void *)area_address;
    return BPF_CORE_READ(area, vm_mm) == mm && BPF_CORE_READ(area, vm_start) <= address &&
           address < BPF_CORE_READ(area, vm_end);
}

/* The red-black tree that came before the maple tree of Linux 6.1. Returns an area or 0. */
static __always_inline __u64 find_in_red_black_tree(struct mm_struct *mm, __u64 address)
{
    struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);
    for (int depth = 0; node && depth < RED_BLACK_MAX_DEPTH; depth++) {
        struct vm_area_struct *area =
            (void *)node - bpf_core_field_offset(struct vm_area_struct, vm_rb);
        if (address < BPF_CORE_READ(area, vm_start))
            node = BPF_CORE_READ(node, rb_left);
        else if (address >= BPF_CORE_READ(area, vm_end))
            node = BPF_CORE_READ(node, rb_right);
        else
            return (__u64)area;
    }
    return 0;
}

/* The address of the vm_area_struct, or 0. A second try gets past a concurrent change. */
__noinline __u64 find_area(__u64 address)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    /* Inside a loop, the compiler would move the field's offset ahead of this check. */
    if (IS_LEGACY_KERNEL && bpf_core_field_exists(mm->mm_rb)) {
        __u64 area = find_in_red_black_tree(mm, address);
        if (!area_covers(area, mm, address))
            area = find_in_red_black_tree(mm, address);
        return area_covers(area, mm, address) ? area : 0;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        TreeSlot slot = {0};
        if (tree_find(&slot, address) && area_covers(slot.entry, mm, address))
            return slot.entry;
    }
    return 0;
}
