/* A small cache remembers the last sampled store to each line. A store from another node promotes
 * the line to the table, from which the coldest half goes whenever it is full. */
#include "analysis/tally/cache_lines.h"

#include <glib.h>
#include <stdlib.h>

#include "base/table.h"

enum { RECENT_BITS = 16, MAX_LINES = 8192 };

typedef struct {
    Key key;
    uint32_t thread;
    uint32_t location;
    uint32_t field;
    float cost;
    float remote_cost;
    float memory_cost;
    float waiting_cost;
    uint16_t cpu_node;
    uint8_t offset;
    bool is_remote;
} RecentStore;

struct CacheLines {
    Table lines; /* serial, line -> SharedLine */
    RecentStore recent[1 << RECENT_BITS];
};

CacheLines *cache_lines_new(size_t *usage)
{
    CacheLines *lines = g_new0(CacheLines, 1);
    lines->lines = table_make(sizeof(SharedLine), usage);
    return lines;
}

void cache_lines_free(CacheLines *lines)
{
    if (lines)
        table_clear(&lines->lines);
    g_free(lines);
}

size_t cache_lines_count(const CacheLines *lines)
{
    return lines->lines.count;
}

const SharedLine *cache_lines_at(const CacheLines *lines, size_t index)
{
    return table_value(&lines->lines, index);
}

uint32_t shared_line_writer_threads(const SharedLine *line)
{
    uint32_t writers[CACHE_LINE_BYTES + CACHE_LINE_USERS];
    uint32_t count = 0;
    for (size_t i = 0; i < CACHE_LINE_BYTES + line->user_count; i++) {
        const LineUser *user = i < CACHE_LINE_BYTES ? NULL : &line->users[i - CACHE_LINE_BYTES];
        uint32_t writer = !user ? line->writer_at[i] : (user->stores > 0 ? user->thread + 1 : 0);
        uint32_t seen = 0;
        while (seen < count && writers[seen] != writer)
            seen++;
        if (writer != 0 && seen == count)
            writers[count++] = writer;
    }
    return count;
}

uint32_t shared_line_writer_nodes(const SharedLine *line)
{
    uint32_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(line->writer_nodes); i++)
        count += (uint32_t)__builtin_popcountll(line->writer_nodes[i]);
    return count;
}

static LineUser *user_of(SharedLine *line, const Access *access, uint8_t offset)
{
    for (size_t i = 0; i < line->user_count; i++) {
        LineUser *user = &line->users[i];
        if (user->thread == access->thread && user->location == access->location &&
            user->offset == offset && user->cpu_node == access->cpu_node)
            return user;
    }
    if (line->user_count == CACHE_LINE_USERS)
        return NULL;
    LineUser *user = &line->users[line->user_count++];
    *user = (LineUser){access->thread, access->location, access->cpu_node, offset,
                       .field = access->field};
    return user;
}

static void count_access(SharedLine *line, const Access *access, uint8_t offset)
{
    weight_add(&line->weight, &access->weight);
    line->hitm += (access->flags & ACCESS_HITM) != 0;
    LineUser *user = user_of(line, access, offset);
    if (user) {
        user->samples++;
        user->stores += access->weight.stores;
    }
    if (access->weight.stores == 0)
        return;
    line->handovers += access->cpu_node != line->last_node;
    line->last_node = access->cpu_node;
    line->writer_nodes[access->cpu_node / 64] |= UINT64_C(1) << access->cpu_node % 64;
    uint32_t *writer = &line->writer_at[offset];
    line->shares_an_offset |= *writer != 0 && *writer != access->thread + 1;
    *writer = access->thread + 1;
}

static int compare_heat(const void *a, const void *b)
{
    const SharedLine *left = (const SharedLine *)(*(const Key *const *)a + 1);
    const SharedLine *right = (const SharedLine *)(*(const Key *const *)b + 1);
    return (left->weight.samples < right->weight.samples) -
           (left->weight.samples > right->weight.samples);
}

static void drop_cold_half(Table *lines)
{
    g_autofree const Key **cells = g_new(const Key *, lines->count);
    for (size_t i = 0; i < lines->count; i++)
        cells[i] = table_key(lines, i);
    qsort(cells, lines->count, sizeof *cells, compare_heat);
    Table kept = table_make(sizeof(SharedLine), lines->usage);
    for (size_t i = 0; i < lines->count / 2; i++)
        *(SharedLine *)table_add(&kept, *cells[i]) = *(const SharedLine *)(cells[i] + 1);
    table_clear(lines);
    *lines = kept;
}

static SharedLine *promote(CacheLines *lines, const RecentStore *earlier, const Access *access)
{
    if (lines->lines.count == MAX_LINES)
        drop_cold_half(&lines->lines);
    uint64_t within = access->data.store_offset % CACHE_LINE_BYTES;
    SharedLine *line = table_add(&lines->lines, earlier->key);
    line->owner = access->owner;
    line->thread = access->thread;
    line->address = access->data.address - within;
    line->offset = (int64_t)(access->data.block_offset - within);
    line->last_node = earlier->cpu_node;
    Access first = {
        .location = earlier->location,
        .thread = earlier->thread,
        .field = earlier->field,
        .cpu_node = earlier->cpu_node,
        .weight = {1, 1, earlier->is_remote, earlier->cost, earlier->remote_cost,
                   earlier->memory_cost, earlier->waiting_cost},
    };
    count_access(line, &first, earlier->offset);
    return line;
}

void cache_lines_add(CacheLines *lines, const Access *access)
{
    if (access->cpu_node == NODE_UNKNOWN)
        return;
    uint64_t number = access->data.store_offset / CACHE_LINE_BYTES;
    uint8_t offset = access->data.store_offset % CACHE_LINE_BYTES;
    Key key = {access->data.store, (uint32_t)number, (uint32_t)(number >> 32)};
    SharedLine *line = table_find(&lines->lines, key);
    if (!line && access->weight.stores > 0) {
        uint64_t mixed =
            (number + ((uint64_t)access->data.store << 40)) * UINT64_C(0x9e3779b97f4a7c15);
        RecentStore *recent = &lines->recent[mixed >> (64 - RECENT_BITS)];
        /* One thread that moves to another node contends with nobody. */
        if (recent->key.a == key.a && recent->key.b == key.b && recent->key.c == key.c &&
            recent->cpu_node != access->cpu_node && recent->thread != access->thread)
            line = promote(lines, recent, access);
        else
            *recent = (RecentStore){
                key,
                access->thread,
                access->location,
                access->field,
                (float)access->weight.cost,
                (float)access->weight.remote_cost,
                (float)access->weight.memory_cost,
                (float)access->weight.waiting_cost,
                access->cpu_node,
                offset,
                access->weight.remote_samples > 0,
            };
    }
    if (line)
        count_access(line, access, offset);
}
