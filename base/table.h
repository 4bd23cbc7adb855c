/* A hash table from four numbers to a value of fixed size, for cross tables of millions of cells.
 * Cells lie in one array, in the order of their creation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/pool.h"

#define TABLE_MAX_LANES 64

typedef struct {
    uint32_t a, b, c, d;
} Key;

typedef struct {
    size_t *usage; /* the bytes that the table takes are added here */
    size_t stride;
    uint8_t *cells;
    /* An empty slot is 0. Otherwise its low bits, as many as a slot's number has, hold the cell's
     * index plus one. The rest are the high bits of the key's hash, so that most wrong cells are
     * ruled out without being read. */
    uint32_t *slots;
    size_t slot_count;
    size_t count;
} Table;

Table table_make(size_t value_bytes, size_t *usage);

/* Empties the table, which stays usable. */
void table_clear(Table *table);

/* Gives the cells of `from` to `to`, which must be empty and have values of the same size. */
void table_move(Table *to, Table *from);

/* Empties the table, and returns how many cells it had. Each can still be read by its index until
 * a new cell takes its place, so that keys can be changed without a second table. */
size_t table_rewind(Table *table);

/* Adds a cell of zeros for a key that is not there. */
void *table_add(Table *table, Key key);

static inline Key *table_key(const Table *table, size_t index)
{
    return (Key *)(table->cells + index * table->stride);
}

static inline void *table_value(const Table *table, size_t index)
{
    return table_key(table, index) + 1;
}

/* The inverse of table_value(). */
static inline uint32_t table_index(const Table *table, const void *value)
{
    return (uint32_t)((size_t)((const uint8_t *)value - table->cells) / table->stride);
}

static inline uint32_t table_hash(Key key)
{
    uint64_t low = ((uint64_t)key.b << 32 | key.a) ^ UINT64_C(0x9e3779b97f4a7c15);
    uint64_t high = ((uint64_t)key.d << 32 | key.c) ^ UINT64_C(0xd1b54a32d192ed03);
    __extension__ unsigned __int128 product = (unsigned __int128)low * high;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static inline bool keys_are_equal(const Key *x, const Key *y)
{
    return ((x->a ^ y->a) | (x->b ^ y->b) | (x->c ^ y->c) | (x->d ^ y->d)) == 0;
}

/* A value is valid until the next cell is added. */
static inline void *table_find(const Table *table, Key key)
{
    if (table->count == 0)
        return NULL;
    uint32_t hash = table_hash(key);
    uint32_t mask = (uint32_t)(table->slot_count - 1);
    for (uint32_t slot = hash, held; (held = table->slots[slot & mask]) != 0; slot++) {
        if ((held ^ hash) <= mask && keys_are_equal(table_key(table, (held & mask) - 1), &key))
            return table_value(table, (held & mask) - 1);
    }
    return NULL;
}

static inline void *table_get(Table *table, Key key)
{
    void *value = table_find(table, key);
    return value ? value : table_add(table, key);
}

/* Up to TABLE_MAX_LANES calls of table_get(), whose cache misses overlap. All values are valid. */
void table_get_many(Table *table, const Key *keys, size_t count, void **values);

/* For cells of several tables: call the first for all of them, then the second, and then get them.
 */
void table_prefetch_slot(const Table *table, Key key);
void table_prefetch_cell(const Table *table, Key key);
