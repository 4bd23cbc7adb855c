/* Finds the page behind a hugetlb fault. Those come from a pool, past mm_page_alloc, but the pool
 * puts each page that it gives out at the head of a list. */
#pragma once

#include "base/page.h"
#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/watched.h"

#define HUGETLB_SEEN_PAGES 4096
#define LEGACY_SEARCH_STEPS 128 /* without bpf_loop, the verifier goes through each of them */

typedef struct {
    __u64 folio;
    __u64 inode;
    __u64 index;
} HugePage;

/* Threads that fault on one page together all find it new, and so does a process that shares the
 * page table. Only the first is the toucher. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, HUGETLB_SEEN_PAGES);
    __type(key, HugePage);
    __type(value, __u8);
} huge_pages_seen SEC(".maps");

typedef struct {
    __u64 head;
    __u64 link;
    __u64 mapping;
    __u64 index; /* in base pages; before Linux 6.7 a folio's own index is in huge ones */
    __u64 order;
    __u64 found;
} PoolSearch;

static long pool_search_step(__u32 step __attribute__((unused)), PoolSearch *search)
{
    search->link = read_word((void *)search->link);
    if (!search->link || search->link == search->head)
        return 1;
    Folio *folio = (void *)(search->link - bpf_core_field_offset(Folio, lru));
    if ((__u64)BPF_CORE_READ(folio, mapping) != search->mapping)
        return 0;
    __u64 index = BPF_CORE_READ(folio, index);
    if (index != search->index && index != search->index >> search->order)
        return 0;
    search->found = (__u64)folio;
    return 1;
}

/* Other CPUs may have taken pages while this one was being cleared, so it need not be the first. */
static __always_inline void search_pool(PoolSearch *search)
{
#ifdef LEGACY_KERNEL
    for (__u32 step = 0; step < LEGACY_SEARCH_STEPS && !pool_search_step(step, search); step++)
        continue;
#else
    bpf_loop(4 * cpu_count + 64, pool_search_step, search, 0);
#endif
}

/* The count starts at -1. */
static __always_inline bool is_mapped_once(Folio *folio)
{
    struct folio *whole = (void *)folio;
    if (bpf_core_field_exists(whole->_entire_mapcount))
        return BPF_CORE_READ(whole, _entire_mapcount.counter) == 0;
    struct page___compound_mapcount *second = (void *)folio + bpf_core_type_size(struct page);
    return BPF_CORE_READ(second, compound_mapcount.counter) == 0;
}

/* The new page at that address of the area, with its order, or 0. */
TAKES_POINTERS __u64 find_new_huge_page(__u64 area_address, __u64 address, __u64 *order)
{
    struct vm_area_struct *area = (void *)area_address;
    __u64 flags = BPF_CORE_READ(area, vm_flags);
    if (!order || !(flags & VM_HUGETLB))
        return 0;
    struct file *file = BPF_CORE_READ(area, vm_file);
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    struct hugetlbfs_sb_info *filesystem = BPF_CORE_READ(inode, i_sb, s_fs_info);
    struct hstate *pool = BPF_CORE_READ(filesystem, hstate);

    PoolSearch search = {.order = BPF_CORE_READ(pool, order) & 31};
    search.head = search.link = (__u64)&pool->hugepage_activelist;
    search.mapping = flags & VM_SHARED ? (__u64)BPF_CORE_READ(file, f_mapping)
                                       : (__u64)BPF_CORE_READ(area, anon_vma) | MAPPING_ANON;
    __u64 index = ((address - BPF_CORE_READ(area, vm_start)) >> BASE_PAGE_SHIFT) +
                  BPF_CORE_READ(area, vm_pgoff);
    search.index = index >> search.order << search.order;
    search_pool(&search);
    if (!search.found || !is_mapped_once((void *)search.found))
        return 0;

    HugePage page = {search.found, BPF_CORE_READ(inode, i_ino), search.index};
    __u8 seen = 1;
    *order = search.order;
    return bpf_map_update_elem(&huge_pages_seen, &page, &seen, BPF_NOEXIST) ? 0 : search.found;
}
