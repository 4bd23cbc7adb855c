#include "collector/agent/unwind.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "collector/agent/module.h"
#include "collector/agent/x86/frame_rule.h"

#define CACHED_RULES 16384

/* Threads share these without a lock: `check` is right only when all three
 * words belong together. */
typedef struct {
    _Atomic uint64_t check;
    _Atomic uint64_t rule;
    _Atomic uint64_t identity;
} CachedRule;

static CachedRule cached_rules[CACHED_RULES];
static _Atomic uint64_t rules_salt;
static LoadedModule c_library;

typedef struct {
    Frame frame;
    uintptr_t readable_end;
    StackFingerprint *fingerprint;
    uintptr_t rsp;
    uintptr_t rbp_home; /* where the current frame's rbp is stored, or 0 */
} Walk;

void unwind_start(void)
{
    module_find((uintptr_t)gnu_get_libc_version(), &c_library);
}

void unwind_forget_rules(void)
{
    atomic_fetch_add(&rules_salt, HASH_FACTOR);
}

/* `identity` stands for the instruction, and differs for another module at the same address. */
static FrameRule find_rule(uintptr_t return_address, uint64_t *identity)
{
    _Static_assert(sizeof(FrameRule) == sizeof(uint64_t), "a rule is cached as one word");
    uint64_t key = return_address ^ atomic_load_explicit(&rules_salt, memory_order_relaxed);
    CachedRule *cached = &cached_rules[(return_address ^ return_address >> 14) % CACHED_RULES];
    uint64_t word = atomic_load_explicit(&cached->rule, memory_order_relaxed);
    *identity = atomic_load_explicit(&cached->identity, memory_order_relaxed);
    FrameRule rule = {.cfa = CFA_NONE};
    if (LIKELY(atomic_load_explicit(&cached->check, memory_order_relaxed) ==
               (key ^ word ^ *identity))) {
        memcpy(&rule, &word, sizeof rule);
        return rule;
    }

    *identity = hash_add(0, return_address);
    LoadedModule module;
    if (!module_find(return_address - 1, &module))
        return rule;
    for (const char *letter = module.path; letter && *letter; letter++)
        *identity = hash_add(*identity, (uint8_t)*letter);
    if (module.eh_frame_header)
        rule = frame_rule_find(module.eh_frame_header, return_address - 1);
    memcpy(&word, &rule, sizeof word);
    atomic_store_explicit(&cached->rule, word, memory_order_relaxed);
    atomic_store_explicit(&cached->identity, *identity, memory_order_relaxed);
    atomic_store_explicit(&cached->check, key ^ word ^ *identity, memory_order_relaxed);
    return rule;
}

/* The kernel copies the signal set in before it refuses the request. */
bool unwind_is_readable(uintptr_t address)
{
    return SYSTEM(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) == -EINVAL;
}

ALWAYS_INLINE bool read_word(Walk *walk, uintptr_t address, uintptr_t *value)
{
    uint64_t word = (address - (uintptr_t)walk->frame) / sizeof(uintptr_t);
    StackFingerprint *fingerprint = walk->fingerprint;
    if (word > UINT32_MAX || address % sizeof(uintptr_t) ||
        fingerprint->count == MAX_FINGERPRINT_WORDS)
        return false;
    if (UNLIKELY(address >= walk->readable_end)) {
        if (!unwind_is_readable(address))
            return false;
        if (address < walk->readable_end + AGENT_PAGE_BYTES)
            walk->readable_end += AGENT_PAGE_BYTES;
    }
    *value = walk->frame[word];
    fingerprint->words[fingerprint->count].index = (uint32_t)word;
    fingerprint->words[fingerprint->count++].value = *value;
    return true;
}

/* rbp is read only where a rule needs it: elsewhere it holds data, which would
 * spoil the fingerprint. */
ALWAYS_INLINE bool step(Walk *walk, FrameRule rule, uintptr_t *return_address)
{
    uintptr_t rbp = 0;
    if (rule.cfa == CFA_NONE || rule.cfa == CFA_OUTERMOST)
        return false;
    if ((rule.cfa != CFA_RSP || rule.rbp == RBP_AT_RBP) && !read_word(walk, walk->rbp_home, &rbp))
        return false;
    uintptr_t cfa = (rule.cfa == CFA_RSP ? walk->rsp : rbp) + rule.cfa_offset;
    if (rule.cfa == CFA_BELOW_RBP && !read_word(walk, cfa, &cfa))
        return false;
    if (cfa <= walk->rsp || !read_word(walk, cfa - sizeof(uintptr_t), return_address))
        return false;
    if (rule.rbp == RBP_LOST)
        walk->rbp_home = 0;
    else if (rule.rbp != RBP_UNCHANGED)
        walk->rbp_home = (rule.rbp == RBP_AT_CFA ? cfa : rbp) + rule.rbp_offset;
    walk->rsp = cfa;
    return *return_address != 0;
}

/* The C library's frames that start a thread or call main are the same in all of its stacks. */
static void drop_start_up_words(const CallStack *stack, StackFingerprint *fingerprint)
{
    for (unsigned i = stack->depth - 1; i > 0 && i + 2 >= stack->depth; i--) {
        if (!module_holds(&c_library, stack->return_addresses[i - 1]) ||
            fingerprint->words[fingerprint->count - 1].value != stack->return_addresses[i])
            return;
        fingerprint->count--;
    }
}

void unwind(Frame frame, StackBounds bounds, CallStack *stack, StackFingerprint *fingerprint)
{
    uintptr_t rsp = (uintptr_t)(frame + 2);
    bool in_bounds = rsp > bounds.low && rsp <= bounds.high;
    Walk walk = {.frame = frame,
                 .readable_end = in_bounds ? bounds.high : round_up(rsp, AGENT_PAGE_BYTES),
                 .fingerprint = fingerprint,
                 .rsp = rsp,
                 .rbp_home = (uintptr_t)frame};
    uintptr_t return_address = frame[1];
    fingerprint->count = 0;

    uint64_t hash = 0;
    unsigned depth = 0;
    FrameRule rule;
    do {
        uint64_t identity;
        rule = find_rule(return_address, &identity);
        hash = hash_add(hash, identity);
        stack->hashes[depth] = hash;
        stack->return_addresses[depth++] = return_address;
    } while (depth < AGENT_MAX_DEPTH && step(&walk, rule, &return_address));
    stack->depth = depth;
    if (rule.cfa == CFA_OUTERMOST)
        drop_start_up_words(stack, fingerprint);
}
