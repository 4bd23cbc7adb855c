/* Gives ids to call stacks. */
#pragma once

#include <stddef.h>

#include "collector/agent/unwind.h"

#define MEMO_SETS 64
#define MEMO_WAYS 4

/* These are added to an AgentCall. */
#define SITE_IS_SMALL 0x80
#define SITE_WITH_SCRIPT 0x40 /* the lines of a Python script are part of the site */

typedef struct {
    uint32_t site;
    bool is_under_python;
    StackFingerprint fingerprint;
} MemoEntry;

/* The stacks that one thread met lately. Callers of one wrapper share a set, and even a tag. */
typedef struct {
    uint64_t tags[MEMO_SETS * MEMO_WAYS];
    MemoEntry entries[MEMO_SETS * MEMO_WAYS];
    uint32_t evictions;
} SiteMemo;

/* The site of the call that made the frame, or AGENT_SITE_UNKNOWN. */
uint32_t sites_find(SiteMemo *memo, Frame frame, unsigned call, const StackBounds *bounds);

/* Stands for the call, its return address and the depth of the stack. */
ALWAYS_INLINE uint64_t memo_tag(Frame frame, unsigned call)
{
    return ((frame[1] + ((uint64_t)call << 56)) * HASH_FACTOR + (uintptr_t)frame) * HASH_FACTOR;
}

ALWAYS_INLINE size_t memo_first_way(uint64_t tag)
{
    return (tag >> 58) % MEMO_SETS * MEMO_WAYS;
}

ALWAYS_INLINE const MemoEntry *memo_recall(const SiteMemo *memo, Frame frame, unsigned call)
{
    uint64_t tag = memo_tag(frame, call);
    size_t way = memo_first_way(tag);
    do {
        if (LIKELY(memo->tags[way] == tag &&
                   fingerprint_matches(&memo->entries[way].fingerprint, frame)))
            return &memo->entries[way];
    } while (++way % MEMO_WAYS);
    return NULL;
}
