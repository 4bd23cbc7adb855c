#include "collector/topology/caches.h"

enum { MAX_CACHE_ROWS = 256 }; /* real machines have a handful; the rest is damaged input */

GPtrArray *cache_list_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void cache_list_add(GPtrArray *list, uint32_t level, uint64_t bytes, uint32_t line_bytes,
                    uint32_t cpus)
{
    unsigned position = 0;
    for (; position < list->len; position++) {
        Np__Cache *row = list->pdata[position];
        if (row->level > level)
            break;
        if (row->level == level && row->bytes == bytes && row->line_bytes == line_bytes &&
            row->cpus == cpus) {
            row->count++;
            return;
        }
    }
    if (bytes == 0 || list->len == MAX_CACHE_ROWS)
        return;
    Np__Cache *row = g_new(Np__Cache, 1);
    np__cache__init(row);
    row->level = level;
    row->bytes = bytes;
    row->line_bytes = line_bytes;
    row->cpus = cpus;
    row->count = 1;
    g_ptr_array_insert(list, (int)position, row);
}
