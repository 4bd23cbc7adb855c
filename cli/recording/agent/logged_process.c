#include "cli/recording/agent/logged_process.h"

#include <string.h>
#include <sys/mman.h>

#define JOURNAL_READ_BYTES 16384
#define MAX_JOURNAL_BYTES_AT_ONCE (UINT64_C(64) << 20)

typedef struct {
    uint64_t offset;
    uint64_t bytes;
} Window;

static void keep_window(LoggedProcess *process, uint64_t offset, uint64_t bytes)
{
    Window window = {offset, bytes};
    g_array_append_val(process->windows, window);
}

static void site_free(void *data)
{
    LoggedSite *site = data;
    g_free(site->script);
    g_free(site);
}

LoggedProcess *logged_process_open(PoolFile *file, uint64_t offset, uint64_t *older_offset)
{
    AgentProcess copy = {0};
    pool_file_read(file, offset, &copy, sizeof copy);
    *older_offset = copy.older_process;
    AgentProcess *header = copy.pid ? pool_file_map(file, offset, AGENT_PAGE_BYTES) : NULL;
    if (!header)
        return NULL;
    LoggedProcess *process = g_new(LoggedProcess, 1);
    *process = (LoggedProcess){
        .file = file,
        .offset = offset,
        .pid = copy.pid,
        .fork_ns = copy.fork_ns,
        .start_ns = copy.start_ns,
        .end_ns = NOT_ENDED,
        .parent_offset = copy.parent,
        .header = header,
        .journal_offset = offset + AGENT_PAGE_BYTES,
        .journal_window = offset + AGENT_PAGE_BYTES,
        .windows = g_array_new(false, false, sizeof(Window)),
        .small_sites = g_ptr_array_new_with_free_func(site_free),
        .large_sites = g_ptr_array_new_with_free_func(site_free),
        .names = g_ptr_array_new_with_free_func(g_free),
        .script_frames = g_array_new(false, false, sizeof(AgentScriptFrame)),
        .lanes = g_array_new(false, false, sizeof(LoggedLane)),
        .shadows = g_hash_table_new(NULL, NULL),
        .entries = g_array_new(false, false, sizeof(AgentEntry)),
    };
    keep_window(process, offset, AGENT_PAGE_BYTES);
    return process;
}

static bool add_site(LoggedProcess *process, const AgentEntry *entry, const char *tail)
{
    bool is_small = entry->id < AGENT_SMALL_SITES;
    GPtrArray *sites = is_small ? process->small_sites : process->large_sites;
    if (entry->id >= AGENT_MAX_SITES || entry->id % AGENT_SMALL_SITES != sites->len + 1 ||
        entry->detail >= CALL_COUNT)
        return false;
    LoggedSite *site = g_malloc0(sizeof *site + entry->tail_bytes);
    site->time_ns = entry->time_ns;
    site->call = entry->detail;
    site->depth = entry->tail_bytes / sizeof(uint64_t);
    memcpy(site->return_addresses, tail, entry->tail_bytes);
    g_ptr_array_add(sites, site);
    return true;
}

static bool add_script_site(LoggedProcess *process, const AgentEntry *entry, const char *tail)
{
    const LoggedSite *native = logged_process_site(process, (uint32_t)entry->offset);
    LoggedScript script = {entry->address, entry->tail_bytes / sizeof *script.frames, {0}};
    if (!native || entry->tail_bytes > sizeof script.frames)
        return false;
    AgentEntry copy = {.time_ns = entry->time_ns,
                       .id = entry->id,
                       .detail = native->call,
                       .tail_bytes = native->depth * sizeof *native->return_addresses};
    if (!add_site(process, &copy, (const char *)native->return_addresses))
        return false;
    memcpy(script.frames, tail, entry->tail_bytes);
    logged_process_site(process, entry->id)->script = g_memdup2(&script, sizeof script);
    return true;
}

static bool add_script_frame(LoggedProcess *process, const AgentEntry *entry, const char *tail)
{
    if (entry->id != process->script_frames->len + 1 || entry->id >= AGENT_MAX_SCRIPT_FRAMES ||
        entry->tail_bytes < sizeof(AgentScriptFrame))
        return false;
    g_array_append_vals(process->script_frames, tail, 1);
    return true;
}

static bool add_lane(LoggedProcess *process, const AgentEntry *entry)
{
    if (entry->bytes < AGENT_PAGE_BYTES || entry->bytes > AGENT_MAX_RING_BYTES ||
        (entry->bytes & (entry->bytes - 1)))
        return false;
    LoggedLane lane = {.offset = entry->offset, .ring_bytes = entry->bytes};
    /* A ring that cannot be mapped fills up, and its thread counts the loss. */
    lane.ring = pool_file_map(process->file, entry->offset, sizeof(AgentRing) + entry->bytes);
    g_array_append_val(process->lanes, lane);
    return true;
}

/* The block was logged a moment before its label, and still waits here for the watermark. */
static void apply_label(const LoggedProcess *process, const AgentRecord *label, guint index)
{
    enum { MAX_RECORDS_BACK = 65536 };
    const GList *link = process->records.tail;
    for (int back = 0; back < MAX_RECORDS_BACK; back++) {
        while (index == 0 && link->prev) {
            link = link->prev;
            index = ((GArray *)link->data)->len;
        }
        if (index == 0)
            return;
        AgentRecord *record = &g_array_index((GArray *)link->data, AgentRecord, --index);
        if (record->type == LOG_HEAP && record->address == label->address &&
            record->tid == label->tid) {
            record->name = label->name;
            return;
        }
    }
}

static void add_records(LoggedProcess *process, GArray *records)
{
    g_queue_push_tail(&process->records, records);
    process->record_count += records->len;
    for (guint i = 0; i < records->len; i++)
        if (g_array_index(records, AgentRecord, i).type == LOG_LABEL)
            apply_label(process, &g_array_index(records, AgentRecord, i), i);
}

static bool add_spilled_record(LoggedProcess *process, const AgentEntry *entry, const char *tail)
{
    if (entry->tail_bytes != sizeof(AgentRecord))
        return false;
    GArray *records = g_array_sized_new(false, false, sizeof(AgentRecord), 1);
    add_records(process, g_array_append_vals(records, tail, 1));
    return true;
}

static bool apply_entry(LoggedProcess *process, const AgentEntry *entry, const char *tail)
{
    switch (entry->type) {
    case ENTRY_CONTINUE:
        pool_file_discard(process->file, process->journal_window, AGENT_JOURNAL_BYTES);
        process->journal_offset = process->journal_window = entry->offset;
        return true;
    case ENTRY_SITE:
        return add_site(process, entry, tail);
    case ENTRY_SCRIPT_SITE:
        return add_script_site(process, entry, tail);
    case ENTRY_SCRIPT_FRAME:
        return add_script_frame(process, entry, tail);
    case ENTRY_NAME:
        if (entry->id != process->names->len + 1 || entry->id >= AGENT_MAX_NAMES)
            return false;
        g_ptr_array_add(process->names, g_strndup(tail, entry->tail_bytes));
        return true;
    case ENTRY_LANE:
        return add_lane(process, entry);
    case ENTRY_RECORD:
        return add_spilled_record(process, entry, tail);
    case ENTRY_SHADOW:
        g_hash_table_insert(process->shadows, GSIZE_TO_POINTER(entry->address >> AGENT_CHUNK_SHIFT),
                            GSIZE_TO_POINTER(entry->offset));
        return true;
    case ENTRY_OWN:
        if (entry->offset)
            keep_window(process, entry->offset, entry->bytes);
        G_GNUC_FALLTHROUGH;
    case ENTRY_STACK:
    case ENTRY_TLS:
    case ENTRY_OWN_TLS:
        g_array_append_vals(process->entries, entry, 1);
        return true;
    default:
        return false;
    }
}

/* Applies the whole entries among the next bytes. There is at least one. */
static bool read_entries(LoggedProcess *process, uint64_t unread_bytes)
{
    char buffer[JOURNAL_READ_BYTES];
    size_t bytes = MIN(unread_bytes, sizeof buffer);
    if (!pool_file_read(process->file, process->journal_offset, buffer, bytes))
        return false;
    size_t at = 0;
    AgentEntry entry = {.type = ENTRY_OWN};
    while (entry.type != ENTRY_CONTINUE && bytes - at >= sizeof entry) {
        memcpy(&entry, buffer + at, sizeof entry);
        size_t entry_bytes = sizeof entry + entry.tail_bytes;
        if (!entry.time_ns || entry.tail_bytes > AGENT_MAX_TAIL_BYTES)
            return false;
        if (entry_bytes > bytes - at)
            break;
        process->journal_bytes += entry_bytes;
        process->journal_offset += entry_bytes;
        if (!apply_entry(process, &entry, buffer + at + sizeof entry))
            return false;
        at += entry_bytes;
    }
    return at > 0;
}

void logged_process_read_journal(LoggedProcess *process)
{
    uint64_t written = atomic_load(&process->header->journal_bytes);
    uint64_t enough = process->journal_bytes + MAX_JOURNAL_BYTES_AT_ONCE;
    while (!process->damaged && process->journal_bytes < MIN(written, enough))
        process->damaged = !read_entries(process, written - process->journal_bytes);
}

static void read_ring(LoggedProcess *process, LoggedLane *lane)
{
    uint64_t capacity = lane->ring_bytes / sizeof(AgentRecord);
    uint64_t count = atomic_load_explicit(&lane->ring->written, memory_order_acquire) - lane->read;
    if (count > capacity)
        process->damaged = true;
    if (count == 0 || process->damaged)
        return;
    GArray *records = g_array_sized_new(false, false, sizeof(AgentRecord), count);
    uint64_t first = lane->read % capacity;
    uint64_t before_wrap = MIN(count, capacity - first);
    g_array_append_vals(records, lane->ring->records + first, before_wrap);
    g_array_append_vals(records, lane->ring->records, count - before_wrap);
    add_records(process, records);
    lane->read += count;
    atomic_store_explicit(&lane->ring->read, lane->read, memory_order_release);
}

void logged_process_read_rings(LoggedProcess *process)
{
    logged_process_read_journal(process);
    for (guint i = 0; i < process->lanes->len; i++) {
        LoggedLane *lane = &g_array_index(process->lanes, LoggedLane, i);
        if (lane->ring)
            read_ring(process, lane);
    }
    logged_process_read_journal(process);
}

LoggedSite *logged_process_site(const LoggedProcess *process, uint32_t id)
{
    GPtrArray *sites = id < AGENT_SMALL_SITES ? process->small_sites : process->large_sites;
    uint32_t index = id % AGENT_SMALL_SITES - 1;
    return id < AGENT_MAX_SITES && index < sites->len ? sites->pdata[index] : NULL;
}

const char *logged_process_name(const LoggedProcess *process, uint32_t id)
{
    return id - 1 < process->names->len ? process->names->pdata[id - 1] : NULL;
}

const AgentScriptFrame *logged_process_script_frame(const LoggedProcess *process, uint32_t id)
{
    GArray *frames = process->script_frames;
    return id - 1 < frames->len ? &g_array_index(frames, AgentScriptFrame, id - 1) : NULL;
}

AgentTotal *logged_process_totals(const LoggedProcess *process)
{
    size_t count = process->small_sites->len + 1;
    AgentTotal *sums = g_new0(AgentTotal, count);
    g_autofree AgentTotal *totals = g_new(AgentTotal, count);
    for (guint i = 0; i < process->lanes->len; i++) {
        const LoggedLane *lane = &g_array_index(process->lanes, LoggedLane, i);
        if (!pool_file_read(process->file, lane->offset + sizeof(AgentRing) + lane->ring_bytes,
                            totals, count * sizeof *totals))
            continue;
        for (size_t id = 0; id < count; id++) {
            sums[id].allocations += totals[id].allocations;
            sums[id].bytes += totals[id].bytes;
        }
    }
    return sums;
}

void logged_process_discard(const LoggedProcess *process)
{
    pool_file_discard(process->file, process->journal_window, AGENT_JOURNAL_BYTES);
    for (guint i = 0; i < process->windows->len; i++) {
        const Window *window = &g_array_index(process->windows, Window, i);
        pool_file_discard(process->file, window->offset, window->bytes);
    }
}

void logged_process_free(LoggedProcess *process)
{
    if (!process)
        return;
    for (guint i = 0; i < process->lanes->len; i++) {
        const LoggedLane *lane = &g_array_index(process->lanes, LoggedLane, i);
        if (lane->ring)
            munmap(lane->ring, sizeof(AgentRing) + lane->ring_bytes);
    }
    munmap(process->header, AGENT_PAGE_BYTES);
    g_array_unref(process->windows);
    g_ptr_array_unref(process->small_sites);
    g_ptr_array_unref(process->large_sites);
    g_ptr_array_unref(process->names);
    g_array_unref(process->script_frames);
    g_array_unref(process->lanes);
    g_hash_table_unref(process->shadows);
    g_array_unref(process->entries);
    g_queue_clear_full(&process->records, (GDestroyNotify)g_array_unref);
    g_free(process);
}
