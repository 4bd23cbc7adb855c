#include "collector/agent/placing/pages.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>

#include "collector/agent/placing/placing.h"

#ifndef MADV_COLD
#define MADV_COLD 20
#endif

/* The kernel reads one bit fewer than it is told. */
#define NODE_MASK_BITS (PLAN_MAX_NODE + 2)

typedef struct {
    uint64_t words[(PLAN_MAX_NODE + 1) / 64];
} NodeMask;

static void mask_add(NodeMask *mask, uint32_t node)
{
    mask->words[node / 64] |= UINT64_C(1) << node % 64;
}

static NodeMask mask_of_parts(const PlanParts *parts)
{
    NodeMask mask = {0};
    for (uint32_t i = 0; i < parts->count; i++)
        if (parts->at[i].weight)
            mask_add(&mask, parts->at[i].node);
    return mask;
}

static uintptr_t round_down(uintptr_t value, uintptr_t power_of_two)
{
    return value & ~(power_of_two - 1);
}

PageRange pages_within(const void *block, uint64_t bytes)
{
    uintptr_t start = round_up((uintptr_t)block, AGENT_PAGE_BYTES);
    uintptr_t end = round_down((uintptr_t)block + bytes, AGENT_PAGE_BYTES);
    return (PageRange){start, end > start ? end : start};
}

static int bind_range(PageRange range, int mode, const NodeMask *mask, unsigned flags)
{
    return (int)-SYSTEM(SYS_mbind, range.start, range.end - range.start, mode, mask,
                        mask ? NODE_MASK_BITS : 0, flags);
}

static int prefer_node(PageRange range, uint32_t node, unsigned flags)
{
    NodeMask mask = {0};
    mask_add(&mask, node);
    return bind_range(range, MPOL_PREFERRED, &mask, flags);
}

static PageRange range_of_part(PageRange range, const PlanParts *parts, uint32_t part)
{
    uint64_t bytes = range.end - range.start;
    return (PageRange){
        range.start + round_down(plan_part_offset(parts, part, bytes), AGENT_PAGE_BYTES),
        range.start + round_down(plan_part_offset(parts, part + 1, bytes), AGENT_PAGE_BYTES)};
}

/* Asks about the first and the last page, which is far cheaper than a move that finds nothing. */
static bool is_misplaced(PageRange range, uint32_t node)
{
    uintptr_t pages[] = {range.start, range.end - AGENT_PAGE_BYTES};
    int nodes[] = {-1, -1};
    SYSTEM(SYS_move_pages, 0, COUNT_OF(pages), pages, NULL, nodes, 0);
    return (nodes[0] >= 0 && nodes[0] != (int)node) || (nodes[1] >= 0 && nodes[1] != (int)node);
}

/* `range` lies within one huge page's addresses. A huge page would move whole, with whatever else
 * it holds. MADV_COLD on a part of it splits it first; without that the range stays where it is. */
static int move_piece(PageRange range, uint32_t node)
{
    if (!is_misplaced(range, node))
        return 0;
    if (range.end - range.start < plan_table->huge_page_bytes &&
        SYSTEM(SYS_madvise, range.start, AGENT_PAGE_BYTES, MADV_COLD) < 0)
        return 0;
    return prefer_node(range, node, MPOL_MF_MOVE);
}

/* Deals the range's huge pages out to the nodes of `parts` in turn, from `first` to `last`. */
static int move_range(PageRange range, const PlanParts *parts, uint32_t first, uint32_t last)
{
    uint64_t step = plan_table->huge_page_bytes;
    for (uintptr_t start = range.start, end; start < range.end; start = end) {
        end = round_down(start + step, step);
        PageRange piece = {start, end < range.end ? end : range.end};
        int refusal = move_piece(piece, parts->at[first + start / step % (last - first + 1)].node);
        if (refusal)
            return refusal;
    }
    return 0;
}

int pages_move(PageRange range, const PlanParts *parts, bool interleave)
{
    if (interleave)
        return move_range(range, parts, 0, parts->count - 1);
    int refusal = 0;
    for (uint32_t i = 0; i < parts->count && !refusal; i++)
        refusal = move_range(range_of_part(range, parts, i), parts, i, i);
    return refusal;
}

int pages_set_policy(PageRange range, const PlanParts *parts, bool interleave)
{
    if (interleave) {
        NodeMask mask = mask_of_parts(parts);
        return bind_range(range, MPOL_INTERLEAVE, &mask, 0);
    }
    int refusal = 0;
    for (uint32_t i = 0; i < parts->count; i++) {
        PageRange part = range_of_part(range, parts, i);
        int failure = part.start < part.end ? prefer_node(part, parts->at[i].node, 0) : 0;
        refusal = failure ? failure : refusal;
    }
    return refusal;
}

int pages_drop_policy(PageRange range)
{
    return bind_range(range, MPOL_DEFAULT, NULL, 0);
}

int pages_set_huge(PageRange range, bool huge)
{
    return (int)-SYSTEM(SYS_madvise, range.start, range.end - range.start,
                        huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

int pages_set_thread_policy(const PlanParts *parts, bool interleave)
{
    if (!parts)
        return (int)-SYSTEM(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
    NodeMask mask = mask_of_parts(parts);
    return (int)-SYSTEM(SYS_set_mempolicy, interleave ? MPOL_INTERLEAVE : MPOL_PREFERRED, &mask,
                        NODE_MASK_BITS);
}
