#include "symbolize/image_map.h"

typedef struct {
    uint32_t pid;
    GArray *loaded;   /* by rising address, without overlap */
    GArray *unloaded; /* by rising until_ns */
    GHashTable *threads;
    uint64_t exited_ns; /* UINT64_MAX while it runs */
} Process;

struct ImageMap {
    GHashTable *processes;
    Process *last_used;
};

static void free_process(void *pointer)
{
    Process *process = pointer;
    g_array_unref(process->loaded);
    g_array_unref(process->unloaded);
    g_hash_table_unref(process->threads);
    g_free(process);
}

ImageMap *image_map_new(void)
{
    ImageMap *map = g_new0(ImageMap, 1);
    map->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    return map;
}

static Process *find_process(ImageMap *map, uint32_t pid)
{
    if (!map->last_used || map->last_used->pid != pid)
        map->last_used = g_hash_table_lookup(map->processes, GUINT_TO_POINTER(pid));
    return map->last_used;
}

static Process *get_process(ImageMap *map, uint32_t pid)
{
    Process *process = find_process(map, pid);
    if (process)
        return process;
    process = g_new0(Process, 1);
    process->pid = pid;
    process->loaded = g_array_new(FALSE, FALSE, sizeof(Image));
    process->unloaded = g_array_new(FALSE, FALSE, sizeof(Image));
    process->threads = g_hash_table_new(NULL, NULL);
    process->exited_ns = UINT64_MAX;
    g_hash_table_add(process->threads, GUINT_TO_POINTER(pid));
    g_hash_table_insert(map->processes, GUINT_TO_POINTER(pid), process);
    return process;
}

/* The index of the first loaded image that ends above the address. */
static guint first_above(const Process *process, uint64_t address)
{
    guint low = 0, high = process->loaded->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(process->loaded, Image, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Image *loaded_below(const Process *process, guint index, uint64_t end)
{
    if (index >= process->loaded->len)
        return NULL;
    Image *image = &g_array_index(process->loaded, Image, index);
    return image->start < end ? image : NULL;
}

static void unload(Process *process, guint index, uint64_t time_ns)
{
    Image image = g_array_index(process->loaded, Image, index);
    image.until_ns = time_ns;
    g_array_append_val(process->unloaded, image);
    g_array_remove_index(process->loaded, index);
}

bool image_map_load(ImageMap *map, uint32_t pid, const Image *image)
{
    Process *process = get_process(map, pid);
    guint index = first_above(process, image->start);
    const Image *old = loaded_below(process, index, image->end);
    if (old && old->module == image->module && old->bias == image->bias &&
        old->start <= image->start && old->end >= image->end)
        return false;
    while (loaded_below(process, index, image->end))
        unload(process, index, image->from_ns);
    Image copy = *image;
    copy.until_ns = UINT64_MAX;
    g_array_insert_val(process->loaded, index, copy);
    return true;
}

void image_map_unmap(ImageMap *map, uint32_t pid, uint64_t time_ns, uint64_t address,
                     uint64_t bytes)
{
    Process *process = find_process(map, pid);
    if (!process)
        return;
    guint index = first_above(process, address);
    for (const Image *image; (image = loaded_below(process, index, address + bytes));) {
        if (image->start >= address && image->end - address <= bytes)
            unload(process, index, time_ns);
        else
            index++;
    }
}

void image_map_exec(ImageMap *map, uint32_t pid, uint64_t time_ns)
{
    Process *process = get_process(map, pid);
    while (process->loaded->len > 0)
        unload(process, process->loaded->len - 1, time_ns);
    g_hash_table_remove_all(process->threads);
    image_map_start_thread(map, pid, pid);
}

void image_map_fork(ImageMap *map, uint32_t pid, uint64_t time_ns, uint32_t parent_pid)
{
    /* An earlier process may have had this pid. */
    image_map_exec(map, pid, time_ns);
    const Process *parent = find_process(map, parent_pid);
    Process *child = get_process(map, pid);
    for (guint i = 0; parent && i < parent->loaded->len; i++) {
        Image image = g_array_index(parent->loaded, Image, i);
        image.from_ns = time_ns;
        g_array_append_val(child->loaded, image);
    }
}

void image_map_start_thread(ImageMap *map, uint32_t pid, uint32_t tid)
{
    Process *process = get_process(map, pid);
    process->exited_ns = UINT64_MAX;
    g_hash_table_add(process->threads, GUINT_TO_POINTER(tid));
}

void image_map_exit_thread(ImageMap *map, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Process *process = find_process(map, pid);
    if (process && g_hash_table_remove(process->threads, GUINT_TO_POINTER(tid)) &&
        g_hash_table_size(process->threads) == 0)
        process->exited_ns = time_ns;
}

const Image *image_map_find(ImageMap *map, uint32_t pid, uint64_t time_ns, uint64_t address)
{
    const Process *process = find_process(map, pid);
    if (!process)
        return NULL;
    const Image *image = loaded_below(process, first_above(process, address), address + 1);
    if (image && image->from_ns <= time_ns)
        return image;
    for (guint i = process->unloaded->len; i-- > 0;) {
        image = &g_array_index(process->unloaded, Image, i);
        if (image->until_ns <= time_ns)
            break;
        if (image->from_ns <= time_ns && image->start <= address && address < image->end)
            return image;
    }
    return NULL;
}

void image_map_forget(ImageMap *map, uint64_t time_ns)
{
    map->last_used = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, map->processes);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        Process *process = value;
        guint old = 0;
        while (old < process->unloaded->len &&
               g_array_index(process->unloaded, Image, old).until_ns < time_ns)
            old++;
        g_array_remove_range(process->unloaded, 0, old);
        if (process->exited_ns < time_ns)
            g_hash_table_iter_remove(&iterator);
    }
}

void image_map_free(ImageMap *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->processes);
    g_free(map);
}
