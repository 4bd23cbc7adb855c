#include "base/table.h"

#include <glib.h>
#include <string.h>

/* Empty slots keep probing short, and a small table can afford more of them. */
static size_t cell_capacity(size_t slot_count)
{
    const size_t small_slot_count = 16384;
    return slot_count / (slot_count <= small_slot_count ? 8 : 2);
}

static size_t footprint(const Table *table)
{
    return table->slot_count * sizeof(uint32_t) + cell_capacity(table->slot_count) * table->stride;
}

Table table_make(size_t value_bytes, size_t *usage)
{
    return (Table){.usage = usage, .stride = sizeof(Key) + (value_bytes + 7) / 8 * 8};
}

void table_clear(Table *table)
{
    *table->usage -= footprint(table);
    g_free(table->cells);
    g_free(table->slots);
    *table = (Table){.usage = table->usage, .stride = table->stride};
}

void table_move(Table *to, Table *from)
{
    table_clear(to);
    size_t *usage = to->usage;
    *usage += footprint(from);
    *from->usage -= footprint(from);
    *to = *from;
    to->usage = usage;
    *from = (Table){.usage = from->usage, .stride = from->stride};
}

size_t table_rewind(Table *table)
{
    size_t count = table->count;
    if (count > 0)
        memset(table->slots, 0, table->slot_count * sizeof(uint32_t));
    table->count = 0;
    return count;
}

static void link_cell(Table *table, size_t index)
{
    uint32_t hash = table_hash(*table_key(table, index));
    uint32_t mask = (uint32_t)(table->slot_count - 1);
    uint32_t slot = hash;
    while (table->slots[slot & mask] != 0)
        slot++;
    table->slots[slot & mask] = (hash & ~mask) | ((uint32_t)index + 1);
}

static void prefetch_slot(const Table *table, uint32_t hash)
{
    prefetch(&table->slots[hash & (table->slot_count - 1)]);
}

static void grow(Table *table)
{
    *table->usage -= footprint(table);
    table->slot_count = MAX(table->slot_count * 2, 32);
    *table->usage += footprint(table);
    table->cells = g_realloc_n(table->cells, cell_capacity(table->slot_count), table->stride);
    g_free(table->slots);
    table->slots = g_new0(uint32_t, table->slot_count);
    prefer_huge_pages(table->cells, cell_capacity(table->slot_count) * table->stride);
    prefer_huge_pages(table->slots, table->slot_count * sizeof(uint32_t));
    for (size_t i = 0; i < table->count; i++) {
        prefetch_slot(table, table_hash(*table_key(table, MIN(i + 16, table->count - 1))));
        link_cell(table, i);
    }
}

void *table_add(Table *table, Key key)
{
    if (table->count == cell_capacity(table->slot_count))
        grow(table);
    size_t index = table->count++;
    memset(table_key(table, index), 0, table->stride);
    *table_key(table, index) = key;
    link_cell(table, index);
    return table_value(table, index);
}

/* The first cell that has the hash, which is nearly always the one sought; or NULL. */
static Key *likely_cell(const Table *table, uint32_t hash)
{
    uint32_t mask = (uint32_t)(table->slot_count - 1);
    for (uint32_t slot = hash, held; (held = table->slots[slot & mask]) != 0; slot++) {
        if ((held ^ hash) <= mask)
            return table_key(table, (held & mask) - 1);
    }
    return NULL;
}

void table_get_many(Table *table, const Key *keys, size_t count, void **values)
{
    while (table->count + count > cell_capacity(table->slot_count))
        grow(table);
    uint32_t hashes[TABLE_MAX_LANES];
    Key *cells[TABLE_MAX_LANES];
    for (size_t i = 0; i < count; i++)
        prefetch_slot(table, hashes[i] = table_hash(keys[i]));
    for (size_t i = 0; i < count; i++) {
        cells[i] = likely_cell(table, hashes[i]);
        if (cells[i])
            prefetch_bytes(cells[i], table->stride);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = cells[i] && keys_are_equal(cells[i], &keys[i]) ? cells[i] + 1
                                                                   : table_get(table, keys[i]);
}

void table_prefetch_slot(const Table *table, Key key)
{
    if (table->count > 0)
        prefetch_slot(table, table_hash(key));
}

void table_prefetch_cell(const Table *table, Key key)
{
    const Key *cell = table->count > 0 ? likely_cell(table, table_hash(key)) : NULL;
    if (cell)
        prefetch_bytes(cell, table->stride);
}
