#include "collector/agent/placing/placing.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "collector/agent/placing/matching.h"
#include "collector/agent/placing/pinning.h"
#include "collector/agent/placing/placed_blocks.h"
#include "collector/agent/pool.h"

/* A site that allocates in a hot loop must not slow the program down. So each kind of work may
 * take this allowance, and one part in so many of the time since the start. */
#define ALLOWANCE_NS (50 * NS_PER_MS)
#define TIME_SHARE 400

PlanTable *plan_table;

static uint64_t start_ns;
static _Atomic uint64_t policy_ns, moving_ns;
static _Atomic bool has_placed[PLAN_MAX_ENTRIES];

static bool can_afford(uint64_t spent_ns)
{
    return spent_ns < ALLOWANCE_NS + (system_now_ns() - start_ns) / TIME_SHARE;
}

static void note_outcome(PlanTableEntry *entry, int refusal)
{
    if (refusal)
        entry->outcome.refusal = refusal;
    else
        entry->outcome.done++;
}

static const PlanParts *parts_of(const PlanTableEntry *entry)
{
    return entry->parts.count ? &entry->parts : pinning_home_nodes();
}

static void set_nodes(PlanTableEntry *entry, void *block, size_t bytes)
{
    const PlanParts *parts = parts_of(entry);
    bool is_first = !atomic_exchange(&has_placed[entry - plan_table->entries], true);
    if (!parts->count || !(is_first || can_afford(policy_ns)) ||
        !placed_blocks_add(block, bytes, parts->count + 1)) {
        entry->outcome.skipped++;
        return;
    }
    PageRange range = pages_within(block, bytes);
    bool interleave = entry->action == PLAN_INTERLEAVE;
    uint64_t began_ns = system_now_ns();
    int move_refusal = is_first || can_afford(moving_ns) ? pages_move(range, parts, interleave) : 0;
    uint64_t moved_ns = system_now_ns();
    int refusal = pages_set_policy(range, parts, interleave);
    note_outcome(entry, refusal ? refusal : move_refusal);
    if (!is_first) {
        moving_ns += moved_ns - began_ns;
        policy_ns += system_now_ns() - moved_ns;
    }
}

static void place(PlanMatch match, void *block, size_t bytes)
{
    if (match.page_size && bytes >= plan_table->huge_page_bytes)
        note_outcome(match.page_size, pages_set_huge(pages_within(block, bytes),
                                                     match.page_size->action == PLAN_HUGE_PAGES));
    if (match.nodes)
        set_nodes(match.nodes, block, bytes);
}

void placing_begin_block(void *block, size_t bytes, Frame frame)
{
    place(matching_find(frame), block, bytes);
}

void placing_begin_mapping(void *address, size_t bytes, int protection, int flags, Frame frame)
{
    if (bytes < PLAN_LEAST_BLOCK_BYTES || !(flags & MAP_ANONYMOUS) || flags & MAP_HUGETLB ||
        !(protection & PROT_WRITE))
        return;
    PlanMatch match = matching_find(frame);
    /* Parts can be joined again only if the mapping had a page before it was split. */
    if (match.nodes)
        *(volatile char *)address = 0;
    place(match, address, round_up(bytes, AGENT_PAGE_BYTES));
}

void placing_end_block(void *block)
{
    uint64_t bytes = placed_blocks_remove(block);
    if (LIKELY(!bytes))
        return;
    uint64_t began_ns = system_now_ns();
    pages_drop_policy(pages_within(block, bytes));
    policy_ns += system_now_ns() - began_ns;
}

void placing_end_mapping(void *address)
{
    placed_blocks_remove(address);
}

void placing_join_parts(void *address, size_t bytes)
{
    pages_drop_policy(pages_within(address, round_up(bytes, AGENT_PAGE_BYTES)));
}

static int place_globals(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    (void)context;
    for (uint32_t i = 0; i < plan_table->span_count; i++) {
        const PlanSpan *span = &plan_table->spans[i];
        PlanTableEntry *entry = &plan_table->entries[span->entry];
        if (entry->target != TARGET_GLOBAL || !matching_is_binary(module->dlpi_name, span))
            continue;
        PlanMatch match = {0};
        matching_offer(&match, entry);
        place(match, (void *)(module->dlpi_addr + span->start), span->end - span->start);
    }
    return 0;
}

static PlanTableEntry *entry_for_process(PlanAction action)
{
    for (uint32_t i = 0; i < plan_table->entry_count; i++) {
        PlanTableEntry *entry = &plan_table->entries[i];
        if (entry->target == TARGET_PROCESS && entry->action == action)
            return entry;
    }
    return NULL;
}

static void set_up_process(void)
{
    pinning_start(entry_for_process(PLAN_PIN_THREADS));
    PlanTableEntry *entry;
    if ((entry = entry_for_process(PLAN_DROP_POLICY)))
        note_outcome(entry, pages_set_thread_policy(NULL, false));
    if ((entry = entry_for_process(PLAN_INTERLEAVE)))
        note_outcome(entry, pages_set_thread_policy(parts_of(entry), true));
    if ((entry = entry_for_process(PLAN_BIND)) || (entry = entry_for_process(PLAN_PREFER_HBM)))
        note_outcome(entry, pages_set_thread_policy(parts_of(entry), false));
    if ((entry = entry_for_process(PLAN_SMALL_PAGES)))
        note_outcome(entry, (int)-SYSTEM(SYS_prctl, PR_SET_THP_DISABLE, 1));
}

static PlanTable *map_table(void)
{
    long fd = pool_open_shared_file(PLAN_VARIABLE, sizeof(PlanTable));
    if (fd < 0)
        return NULL;
    long table = SYSTEM(SYS_mmap, 0, sizeof(PlanTable), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    SYSTEM(SYS_close, fd);
    return table >= 0 && ((PlanTable *)table)->magic == PLAN_MAGIC ? (PlanTable *)table : NULL;
}

void placing_start(void)
{
    plan_table = map_table();
    if (!plan_table)
        return;
    plan_table->processes++;
    start_ns = system_now_ns();
    matching_start();
    set_up_process();
    dl_iterate_phdr(place_globals, NULL);
}
