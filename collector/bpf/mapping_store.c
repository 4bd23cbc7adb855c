#include "collector/bpf/mapping_store.h"

#include <string.h>
#include <zstd.h>

/* With its share of the arrays and tables around it, and of the time that an eviction takes. */
#define PIECE_COST_BYTES 192

/* Shared by the pieces of one mapping, in its process and in that one's children. */
typedef struct {
    uint32_t references;
    uint32_t uid;
    size_t size;
    uint8_t packed[]; /* a KeepRecord; stacks shrink to about a quarter */
} SavedCall;

typedef struct {
    uint64_t begin;
    uint64_t end;
    SavedCall *call; /* NULL for a piece that is about to be removed */
} Piece;

typedef struct {
    MappingStore *store;
    uint64_t generation;
    GArray *pieces;
} StoredProcess;

struct MappingStore {
    GHashTable *processes;
    size_t bytes;
    size_t max_bytes;
    ZSTD_CCtx *packer;
};

static void release_piece(MappingStore *store, Piece *piece)
{
    SavedCall *call = g_steal_pointer(&piece->call);
    if (!call)
        return;
    store->bytes -= PIECE_COST_BYTES;
    if (--call->references == 0) {
        store->bytes -= call->size;
        g_free(call);
    }
}

static void add_piece(StoredProcess *process, Piece piece)
{
    if (piece.call->references++ == 0)
        process->store->bytes += piece.call->size;
    process->store->bytes += PIECE_COST_BYTES;
    g_array_append_val(process->pieces, piece);
}

static Piece *piece_at(const StoredProcess *process, size_t index)
{
    return &g_array_index(process->pieces, Piece, index);
}

static void process_free(void *data)
{
    StoredProcess *process = data;
    for (size_t i = 0; i < process->pieces->len; i++)
        release_piece(process->store, piece_at(process, i));
    g_array_unref(process->pieces);
    g_free(process);
}

MappingStore *mapping_store_new(size_t max_bytes)
{
    MappingStore *store = g_new0(MappingStore, 1);
    store->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    store->max_bytes = max_bytes;
    store->packer = ZSTD_createCCtx();
    return store;
}

static StoredProcess *find_process(MappingStore *store, uint32_t pid, uint64_t generation)
{
    StoredProcess *process = g_hash_table_lookup(store->processes, GUINT_TO_POINTER(pid));
    if (!process || process->generation == generation)
        return process;
    g_hash_table_remove(store->processes, GUINT_TO_POINTER(pid));
    return NULL;
}

static StoredProcess *add_process(MappingStore *store, uint32_t pid, uint64_t generation)
{
    StoredProcess *process = g_new(StoredProcess, 1);
    *process = (StoredProcess){store, generation, g_array_new(false, false, sizeof(Piece))};
    g_hash_table_replace(store->processes, GUINT_TO_POINTER(pid), process);
    return process;
}

/* Returns whether nothing is left. An array never shrinks by itself, so it is made anew. */
static gboolean remove_released(void *pid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    StoredProcess *process = data;
    GArray *kept = g_array_new(false, false, sizeof(Piece));
    for (size_t i = 0; i < process->pieces->len; i++)
        if (piece_at(process, i)->call)
            g_array_append_vals(kept, piece_at(process, i), 1);
    g_array_unref(process->pieces);
    process->pieces = kept;
    return kept->len == 0;
}

static uint64_t piece_bytes(const Piece *piece)
{
    return piece->end - piece->begin;
}

static void cut_out(StoredProcess *process, uint64_t begin, uint64_t end)
{
    bool released = false;
    for (size_t i = process->pieces->len; i-- > 0;) {
        Piece old = *piece_at(process, i);
        if (old.end <= begin || end <= old.begin)
            continue;
        if (old.begin < begin)
            add_piece(process, (Piece){old.begin, begin, old.call});
        if (end < old.end)
            add_piece(process, (Piece){end, old.end, old.call});
        release_piece(process->store, piece_at(process, i));
        released = true;
    }
    if (released)
        remove_released(NULL, process, NULL);
}

static void limit_process(StoredProcess *process)
{
    while (process->pieces->len > STORE_MAX_MAPPINGS_PER_PROCESS) {
        size_t smallest = 0;
        for (size_t i = 1; i < process->pieces->len; i++)
            if (piece_bytes(piece_at(process, i)) < piece_bytes(piece_at(process, smallest)))
                smallest = i;
        release_piece(process->store, piece_at(process, smallest));
        g_array_remove_index_fast(process->pieces, smallest);
    }
}

typedef struct {
    size_t bytes;
    GPtrArray *pieces; /* the largest first */
} UserShare;

static void share_free(void *share)
{
    g_ptr_array_unref(((UserShare *)share)->pieces);
    g_free(share);
}

static int compare_largest_first(const void *left, const void *right)
{
    uint64_t a = piece_bytes(*(Piece *const *)left);
    uint64_t b = piece_bytes(*(Piece *const *)right);
    return (a < b) - (a > b);
}

static void add_to_shares(void *pid G_GNUC_UNUSED, void *data, void *shares)
{
    StoredProcess *process = data;
    for (size_t i = 0; i < process->pieces->len; i++) {
        Piece *piece = piece_at(process, i);
        UserShare *share = g_hash_table_lookup(shares, GUINT_TO_POINTER(piece->call->uid));
        if (!share) {
            share = g_new(UserShare, 1);
            *share = (UserShare){0, g_ptr_array_new()};
            g_hash_table_insert(shares, GUINT_TO_POINTER(piece->call->uid), share);
        }
        share->bytes += PIECE_COST_BYTES + piece->call->size / piece->call->references;
        g_ptr_array_add(share->pieces, piece);
    }
}

static UserShare *heaviest(GList *shares)
{
    UserShare *found = NULL;
    for (GList *link = shares; link; link = link->next) {
        UserShare *share = link->data;
        if (share->pieces->len > 0 && (!found || share->bytes > found->bytes))
            found = share;
    }
    return found;
}

/* Evicts by size and not by age, because the arrays that matter tend to be the oldest. It frees an
 * eighth at a time, since it looks at everything. */
static void limit_store(MappingStore *store)
{
    if (store->bytes <= store->max_bytes)
        return;
    g_autoptr(GHashTable) by_user = g_hash_table_new_full(NULL, NULL, NULL, share_free);
    g_hash_table_foreach(store->processes, add_to_shares, by_user);
    g_autoptr(GList) shares = g_hash_table_get_values(by_user);
    for (GList *link = shares; link; link = link->next)
        g_ptr_array_sort(((UserShare *)link->data)->pieces, compare_largest_first);

    UserShare *share;
    while (store->bytes > store->max_bytes / 8 * 7 && (share = heaviest(shares))) {
        size_t before = store->bytes;
        release_piece(store, g_ptr_array_remove_index(share->pieces, share->pieces->len - 1));
        share->bytes -= MIN(share->bytes, before - store->bytes);
    }
    g_hash_table_foreach_remove(store->processes, remove_released, NULL);
}

static SavedCall *pack(MappingStore *store, const KeepRecord *record)
{
    uint8_t packed[ZSTD_COMPRESSBOUND(sizeof *record)];
    size_t size =
        ZSTD_compressCCtx(store->packer, packed, sizeof packed, record, sizeof *record, 1);
    if (ZSTD_isError(size))
        return NULL;
    SavedCall *call = g_malloc(sizeof *call + size);
    *call = (SavedCall){.uid = record->credentials.uid, .size = size};
    memcpy(call->packed, packed, size);
    return call;
}

void mapping_store_keep(MappingStore *store, const KeepRecord *record)
{
    uint32_t pid = record->call.header.pid;
    StoredProcess *process = find_process(store, pid, record->generation);
    if (!process)
        process = add_process(store, pid, record->generation);
    const Allocation *made = &record->call.allocation;
    Piece piece = {made->address, made->address + made->bytes, pack(store, record)};
    cut_out(process, piece.begin, piece.end);
    if (piece.call)
        add_piece(process, piece);
    limit_process(process);
    limit_store(store);
}

void mapping_store_forget(MappingStore *store, const ChangeRecord *record)
{
    StoredProcess *process = find_process(store, record->header.pid, record->generation);
    if (!process)
        return;
    cut_out(process, record->begin, record->end);
    limit_process(process);
    if (process->pieces->len == 0)
        g_hash_table_remove(store->processes, GUINT_TO_POINTER(record->header.pid));
    limit_store(store);
}

void mapping_store_inherit(MappingStore *store, const ChangeRecord *record)
{
    g_hash_table_remove(store->processes, GUINT_TO_POINTER(record->header.pid));
    const StoredProcess *parent =
        find_process(store, (uint32_t)record->parent_pid, record->generation);
    if (!parent)
        return;
    StoredProcess *child = add_process(store, record->header.pid, record->generation);
    for (size_t i = 0; i < parent->pieces->len; i++)
        add_piece(child, *piece_at(parent, i));
    limit_store(store);
}

void mapping_store_sweep(MappingStore *store, GenerationFn generation_of, void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, store->processes);
    for (void *pid, *process; g_hash_table_iter_next(&iterator, &pid, &process);)
        if (generation_of(context, GPOINTER_TO_UINT(pid)) != ((StoredProcess *)process)->generation)
            g_hash_table_iter_remove(&iterator);
}

void mapping_store_visit(MappingStore *store, uint32_t pid, uint64_t generation,
                         MappingVisitFn visit, void *context)
{
    const StoredProcess *process = find_process(store, pid, generation);
    for (size_t i = 0; process && i < process->pieces->len; i++) {
        const Piece *piece = piece_at(process, i);
        KeepRecord record;
        if (ZSTD_decompress(&record, sizeof record, piece->call->packed, piece->call->size) !=
            sizeof record)
            continue;
        record.call.allocation.address = piece->begin;
        record.call.allocation.bytes = piece_bytes(piece);
        visit(context, &record);
    }
}

size_t mapping_store_bytes(const MappingStore *store)
{
    return store->bytes;
}

void mapping_store_free(MappingStore *store)
{
    if (!store)
        return;
    g_hash_table_unref(store->processes);
    ZSTD_freeCCtx(store->packer);
    g_free(store);
}
