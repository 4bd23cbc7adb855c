#include "collector/sampler/duplicate_filter.h"

typedef struct {
    GHashTable *id_of_stream;
    uint64_t exit_ns; /* 0 while it lives */
} FilteredThread;

struct DuplicateFilter {
    GHashTable *threads;
};

static void thread_free(void *data)
{
    FilteredThread *thread = data;
    g_hash_table_unref(thread->id_of_stream);
    g_free(thread);
}

DuplicateFilter *duplicate_filter_new(void)
{
    DuplicateFilter *filter = g_new0(DuplicateFilter, 1);
    filter->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    return filter;
}

static FilteredThread *find_thread(DuplicateFilter *filter, uint32_t tid)
{
    FilteredThread *thread = g_hash_table_lookup(filter->threads, GUINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(FilteredThread, 1);
        thread->id_of_stream = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(filter->threads, GUINT_TO_POINTER(tid), thread);
    }
    return thread;
}

bool duplicate_filter_accepts(DuplicateFilter *filter, uint32_t tid, uint32_t stream, uint64_t id,
                              uint64_t time_ns)
{
    FilteredThread *thread = find_thread(filter, tid);
    if (thread->exit_ns && time_ns > thread->exit_ns) {
        g_hash_table_remove_all(thread->id_of_stream);
        thread->exit_ns = 0;
    }
    void *chosen;
    if (g_hash_table_lookup_extended(thread->id_of_stream, GUINT_TO_POINTER(stream), NULL, &chosen))
        return GPOINTER_TO_SIZE(chosen) == id;
    g_hash_table_insert(thread->id_of_stream, GUINT_TO_POINTER(stream), GSIZE_TO_POINTER(id));
    return true;
}

bool duplicate_filter_accepts_exit(DuplicateFilter *filter, uint32_t tid, uint64_t time_ns)
{
    FilteredThread *thread = find_thread(filter, tid);
    bool first = thread->exit_ns == 0;
    thread->exit_ns = time_ns;
    return first;
}

static gboolean ended_before(void *key G_GNUC_UNUSED, void *value, void *before_ns)
{
    const FilteredThread *thread = value;
    return thread->exit_ns && thread->exit_ns < *(uint64_t *)before_ns;
}

void duplicate_filter_prune(DuplicateFilter *filter, uint64_t before_ns)
{
    g_hash_table_foreach_remove(filter->threads, ended_before, &before_ns);
}

void duplicate_filter_free(DuplicateFilter *filter)
{
    if (!filter)
        return;
    g_hash_table_unref(filter->threads);
    g_free(filter);
}
