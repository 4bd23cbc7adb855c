#include "cli/recording/agent/log_translator.h"

#include "base/clock.h"

#define TOTALS_PERIOD_NS NS_PER_S
#define OWN_ALLOCATOR "numaprof"

typedef struct {
    uint32_t tid;
    uint64_t time_ns;
} ThreadEnd;

struct LogTranslator {
    LoggedProcess *process;
    Resolver *resolver;
    ScriptStacks *scripts;
    Sequencer *out;
    GHashTable *thread_blocks; /* tid to a GArray of Block */
    GHashTable *block_owners;  /* the address of each of those to its newest tid */
    GArray *thread_ends;
    GArray *name_ids;
    guint resolved_small_sites;
    guint resolved_large_sites;
    uint32_t own_stack;
    uint32_t told_conditions;
    bool told_damage;
    uint64_t told_lost;
    uint64_t totals_ns;
};

static const struct {
    AgentCondition condition;
    const char *code;
    const char *text;
} notes[] = {
    {AGENT_OWN_ALLOCATOR, "agent-own-allocator",
     "The program has malloc built in, so its heap blocks have no sites, and its anonymous "
     "mappings count as the allocator's. Link the allocator as a shared library, or name objects "
     "with numaprof.h."},
    {AGENT_GO_PROGRAM, "agent-go-program",
     "A Go program manages its own heap, so its Go objects have no sites, and its anonymous "
     "mappings count as the allocator's."},
    {AGENT_NO_ROOM, "agent-no-room",
     "The agent ran out of room, so some blocks have no site. Raise `ulimit -v` and `ulimit -f`."},
    {AGENT_FILTERED, "agent-seccomp",
     "The program's seccomp filter forbids calls that the agent needs, so some blocks have no "
     "site. Allow mmap, mremap, mprotect, munmap, madvise and gettid with any arguments, or run "
     "without the filter."},
    {AGENT_OUT_OF_SITES, "agent-too-many-sites",
     "The program allocates from more than 65,534 call stacks. Blocks from further ones have no "
     "site."},
    {AGENT_OUT_OF_NAMES, "agent-too-many-names",
     "The program uses more than 65,535 names for objects and regions. Further ones are ignored."},
    {AGENT_UNKNOWN_PYTHON, "agent-unknown-python",
     "This Python's arrays are not named by their lines. That takes a release of CPython 3.9 to "
     "3.13, built with the global interpreter lock."},
};

LogTranslator *log_translator_new(LoggedProcess *process, Resolver *resolver, ScriptStacks *scripts,
                                  Sequencer *out)
{
    LogTranslator *translator = g_new(LogTranslator, 1);
    *translator = (LogTranslator){
        .process = process,
        .resolver = resolver,
        .scripts = scripts,
        .out = out,
        .thread_blocks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .block_owners = g_hash_table_new(NULL, NULL),
        .thread_ends = g_array_new(false, false, sizeof(ThreadEnd)),
        .name_ids = g_array_new(false, true, sizeof(uint32_t)),
        .totals_ns = process->start_ns,
    };
    return translator;
}

#define CALL_TEXT(constant, text) [constant] = (text),
static const char *const calls[] = {AGENT_CALLS(CALL_TEXT)};

/* A site is looked up as of its first use, when its modules were surely loaded. */
uint32_t logged_site_stack(LoggedSite *site, uint32_t pid, Resolver *resolver)
{
    if (site && !site->stack)
        site->stack = resolver_stack(resolver, pid, site->time_ns, calls[site->call],
                                     site->return_addresses, site->depth);
    return site ? site->stack : 0;
}

static uint32_t stack_of(LogTranslator *translator, LoggedSite *site)
{
    if (site && site->script && !site->stack)
        site->stack = script_stacks_resolve(translator->scripts, translator->process, site,
                                            calls[site->call]);
    return logged_site_stack(site, translator->process->pid, translator->resolver);
}

/* The resolver forgets what lies behind the watermark, so no site may wait for its first sample. */
static void resolve_sites(LogTranslator *translator, const GPtrArray *sites, guint *resolved,
                          uint64_t watermark_ns)
{
    for (; *resolved < sites->len; ++*resolved) {
        LoggedSite *site = sites->pdata[*resolved];
        if (site->time_ns >= watermark_ns)
            break;
        stack_of(translator, site);
    }
}

static uint32_t name_id(LogTranslator *translator, uint32_t name)
{
    const char *text = logged_process_name(translator->process, name);
    if (!text)
        return 0;
    if (name >= translator->name_ids->len)
        g_array_set_size(translator->name_ids, name + 1);
    uint32_t *id = &g_array_index(translator->name_ids, uint32_t, name);
    if (!*id)
        *id = resolver_name(translator->resolver, text);
    return *id;
}

static void add_block(LogTranslator *translator, const AgentRecord *record, BlockKind kind,
                      bool is_end)
{
    LoggedProcess *process = translator->process;
    Block block = {.time_ns = record->time_ns,
                   .address = record->address,
                   .pid = process->pid,
                   .tid = record->tid,
                   .kind = kind,
                   .flags = is_end ? BLOCK_END : 0};
    if (!is_end) {
        block.flags = record->type == LOG_POPULATED_MAPPING ? BLOCK_POPULATED : 0;
        block.bytes = record->bytes;
        block.label = name_id(translator, record->name);
        block.stack = stack_of(translator, logged_process_site(process, record->site));
    }
    sequencer_add_block(translator->out, &block);
}

static void add_mark(LogTranslator *translator, const AgentRecord *record)
{
    Mark mark = {.time_ns = record->time_ns,
                 .pid = translator->process->pid,
                 .tid = record->tid,
                 .name = name_id(translator, record->name),
                 .is_end = record->type == LOG_REGION_END};
    if (mark.name)
        sequencer_add_mark(translator->out, &mark);
}

static void add_unmapping(LogTranslator *translator, const AgentRecord *record)
{
    Np__Unmapping unmapping = NP__UNMAPPING__INIT;
    unmapping.address = record->address;
    unmapping.bytes = record->bytes;
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = record->time_ns;
    event.pid = translator->process->pid;
    event.tid = record->tid;
    event.what_case = NP__EVENT__WHAT_UNMAPPING;
    event.unmapping = &unmapping;
    sequencer_add_event(translator->out, &event);
}

static void translate_record(LogTranslator *translator, const AgentRecord *record)
{
    static const BlockKind kinds[] = {[LOG_HEAP] = BLOCK_HEAP,
                                      [LOG_HEAP_END] = BLOCK_HEAP,
                                      [LOG_MAPPING] = BLOCK_MAPPING,
                                      [LOG_MAPPING_END] = BLOCK_MAPPING,
                                      [LOG_POPULATED_MAPPING] = BLOCK_MAPPING,
                                      [LOG_ARENA] = BLOCK_ARENA,
                                      [LOG_ARENA_END] = BLOCK_ARENA,
                                      [LOG_NAMED] = BLOCK_NAMED,
                                      [LOG_NAMED_END] = BLOCK_NAMED};
    if (record->type == LOG_REGION || record->type == LOG_REGION_END)
        add_mark(translator, record);
    else if (record->type == LOG_UNMAP)
        add_unmapping(translator, record);
    else if (record->type != LOG_LABEL && record->type < G_N_ELEMENTS(kinds))
        add_block(translator, record, kinds[record->type], record->type >= LOG_HEAP_END);
}

static void flush_records(LogTranslator *translator, uint64_t watermark_ns)
{
    LoggedProcess *process = translator->process;
    for (GList *link = process->records.head, *next; link; link = next) {
        next = link->next;
        GArray *records = link->data;
        const AgentRecord *record = (const AgentRecord *)records->data;
        guint done = 0;
        for (; done < records->len && record[done].time_ns < watermark_ns; done++)
            translate_record(translator, &record[done]);
        process->record_count -= done;
        if (done == records->len) {
            g_array_unref(records);
            g_queue_delete_link(&process->records, link);
        } else if (done) {
            g_array_remove_range(records, 0, done);
        }
    }
}

static void translate_entry(LogTranslator *translator, const AgentEntry *entry)
{
    uint32_t pid = translator->process->pid;
    Block block = {.time_ns = entry->time_ns,
                   .address = entry->address,
                   .bytes = entry->bytes,
                   .pid = pid,
                   .tid = entry->id ? entry->id : pid,
                   .kind = entry->type == ENTRY_STACK ? BLOCK_STACK : BLOCK_TLS};
    if (entry->type == ENTRY_OWN || entry->type == ENTRY_OWN_TLS) {
        if (!translator->own_stack)
            translator->own_stack =
                resolver_stack(translator->resolver, pid, entry->time_ns, OWN_ALLOCATOR, NULL, 0);
        block.kind = BLOCK_ARENA;
        block.stack = translator->own_stack;
    } else if (entry->offset) {
        const Module *module =
            resolver_module(translator->resolver, pid, entry->time_ns, entry->offset);
        block.label = module ? module->id : 0;
    }
    sequencer_add_block(translator->out, &block);

    if (entry->type == ENTRY_OWN)
        return;
    GArray *blocks = g_hash_table_lookup(translator->thread_blocks, GUINT_TO_POINTER(block.tid));
    if (!blocks) {
        blocks = g_array_new(false, false, sizeof(Block));
        g_hash_table_insert(translator->thread_blocks, GUINT_TO_POINTER(block.tid), blocks);
    }
    g_array_append_val(blocks, block);
    g_hash_table_insert(translator->block_owners, GSIZE_TO_POINTER(block.address),
                        GUINT_TO_POINTER(block.tid));
}

static void flush_entries(LogTranslator *translator, uint64_t watermark_ns)
{
    GArray *entries = translator->process->entries;
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++) {
        AgentEntry entry = g_array_index(entries, AgentEntry, i);
        if (entry.time_ns < watermark_ns)
            translate_entry(translator, &entry);
        else
            g_array_index(entries, AgentEntry, kept++) = entry;
    }
    g_array_set_size(entries, kept);
}

void log_translator_end_thread(LogTranslator *translator, uint32_t tid, uint64_t time_ns)
{
    ThreadEnd end = {tid, time_ns};
    /* The first thread's stack stays, and with it the arguments and the environment. */
    if (tid != translator->process->pid)
        g_array_append_val(translator->thread_ends, end);
}

static void end_thread_blocks(LogTranslator *translator, ThreadEnd end)
{
    GArray *blocks = g_hash_table_lookup(translator->thread_blocks, GUINT_TO_POINTER(end.tid));
    for (guint i = 0; blocks && i < blocks->len; i++) {
        const Block *begun = &g_array_index(blocks, Block, i);
        Block block = {.time_ns = end.time_ns,
                       .address = begun->address,
                       .pid = begun->pid,
                       .tid = begun->tid,
                       .kind = begun->kind,
                       .flags = BLOCK_END};
        /* An exit can be timed after a new thread has taken over the stack. */
        if (g_hash_table_lookup(translator->block_owners, GSIZE_TO_POINTER(block.address)) !=
            GUINT_TO_POINTER(end.tid))
            continue;
        g_hash_table_remove(translator->block_owners, GSIZE_TO_POINTER(block.address));
        sequencer_add_block(translator->out, &block);
    }
    g_hash_table_remove(translator->thread_blocks, GUINT_TO_POINTER(end.tid));
}

static void flush_thread_ends(LogTranslator *translator, uint64_t watermark_ns)
{
    GArray *ends = translator->thread_ends;
    guint done = 0;
    for (; done < ends->len && g_array_index(ends, ThreadEnd, done).time_ns < watermark_ns; done++)
        end_thread_blocks(translator, g_array_index(ends, ThreadEnd, done));
    if (done)
        g_array_remove_range(ends, 0, done);
}

static void add_small_blocks(LogTranslator *translator, LoggedSite *site, AgentTotal total,
                             uint64_t time_ns)
{
    uint32_t pid = translator->process->pid;
    Np__SmallBlocks blocks = NP__SMALL_BLOCKS__INIT;
    blocks.stack = logged_site_stack(site, pid, translator->resolver);
    blocks.allocations = total.allocations - site->allocations;
    blocks.bytes = total.bytes - site->bytes;
    site->allocations = total.allocations;
    site->bytes = total.bytes;
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = event.tid = pid;
    event.what_case = NP__EVENT__WHAT_SMALL_BLOCKS;
    event.small_blocks = &blocks;
    sequencer_add_event(translator->out, &event);
}

static void flush_totals(LogTranslator *translator, uint64_t watermark_ns, uint64_t time_ns)
{
    LoggedProcess *process = translator->process;
    g_autofree AgentTotal *totals = logged_process_totals(process);
    for (uint32_t id = 1; id <= process->small_sites->len; id++) {
        LoggedSite *site = logged_process_site(process, id);
        if (site->time_ns < watermark_ns && totals[id].allocations > site->allocations &&
            totals[id].bytes >= site->bytes)
            add_small_blocks(translator, site, totals[id], time_ns);
    }
}

static void flush_troubles(LogTranslator *translator, uint64_t time_ns)
{
    LoggedProcess *process = translator->process;
    if (process->damaged && !translator->told_damage)
        sequencer_add_note(translator->out, "agent-damaged",
                           "The program wrote over the agent's log, so its later blocks have no "
                           "site. Look for a stray pointer.",
                           process->pid);
    translator->told_damage = process->damaged;
    if (process->damaged)
        return;
    uint32_t conditions = atomic_load(&process->header->conditions) & ~translator->told_conditions;
    translator->told_conditions |= conditions;
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (conditions & notes[i].condition)
            sequencer_add_note(translator->out, notes[i].code, notes[i].text, process->pid);
    uint64_t lost = atomic_load(&process->header->lost);
    if (lost > translator->told_lost) {
        sequencer_add_loss(translator->out, time_ns, NP__LOSS__WHAT__AGENT_EVENTS,
                           lost - translator->told_lost);
        translator->told_lost = lost;
    }
}

void log_translator_flush(LogTranslator *translator, uint64_t watermark_ns)
{
    const LoggedProcess *process = translator->process;
    if (watermark_ns <= process->start_ns)
        return;
    resolve_sites(translator, process->small_sites, &translator->resolved_small_sites,
                  watermark_ns);
    resolve_sites(translator, process->large_sites, &translator->resolved_large_sites,
                  watermark_ns);
    flush_entries(translator, watermark_ns);
    flush_records(translator, watermark_ns);
    flush_thread_ends(translator, watermark_ns);

    bool is_last = watermark_ns > process->end_ns || watermark_ns == UINT64_MAX;
    uint64_t time_ns = MIN(MIN(watermark_ns, process->end_ns), clock_now_ns()) - 1;
    flush_troubles(translator, time_ns);
    if (!process->damaged && (is_last || time_ns >= translator->totals_ns + TOTALS_PERIOD_NS)) {
        flush_totals(translator, watermark_ns, time_ns);
        translator->totals_ns = time_ns;
    }
}

void log_translator_free(LogTranslator *translator)
{
    if (!translator)
        return;
    g_hash_table_unref(translator->thread_blocks);
    g_hash_table_unref(translator->block_owners);
    g_array_unref(translator->thread_ends);
    g_array_unref(translator->name_ids);
    g_free(translator);
}
