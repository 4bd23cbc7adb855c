#include "collector/agent/shadow.h"

#include "collector/agent/pool.h"

#define MAX_PROBES 256
#define CELLS_PER_STAMP (AGENT_STAMP_BYTES / AGENT_CELL_BYTES)

Chunk shadow_chunks[CHUNK_SLOTS];
static uint16_t newest_slot;

/* The chunk's slot, or the empty one where it belongs, or NULL. */
static Chunk *find_slot(uintptr_t address)
{
    uint64_t number = address >> AGENT_CHUNK_SHIFT;
    for (uint64_t probe = 0; probe < MAX_PROBES; probe++) {
        Chunk *chunk = &shadow_chunks[(number + probe * 4099) % CHUNK_SLOTS];
        uint32_t key = atomic_load_explicit(&chunk->key, memory_order_acquire);
        if (!key || key == number + 1)
            return chunk;
    }
    return NULL;
}

Chunk *shadow_probe(uintptr_t address)
{
    Chunk *chunk = find_slot(address);
    return chunk && chunk->key == (address >> AGENT_CHUNK_SHIFT) + 1 ? chunk : NULL;
}

static Chunk *make_chunk(uintptr_t address)
{
    Chunk *chunk = shadow_find(address);
    if (chunk)
        return chunk;
    if (!pool_lock())
        return NULL;
    chunk = find_slot(address);
    if (chunk && !chunk->key) {
        chunk->large_starts =
            pool_take_private(AGENT_CHUNK_BYTES / AGENT_PAGE_BYTES * sizeof(uint16_t));
        if (chunk->large_starts) {
            chunk->older_slot = newest_slot;
            atomic_store(&chunk->key, (uint32_t)(address >> AGENT_CHUNK_SHIFT) + 1);
            newest_slot = (uint16_t)(chunk - shadow_chunks + 1);
        } else {
            chunk = NULL;
        }
    }
    lock_release();
    if (!chunk)
        pool_report(AGENT_NO_ROOM);
    return chunk;
}

static AgentShadow *make_shadow(Chunk *chunk, uintptr_t address)
{
    if (chunk->shadow || chunk->refused)
        return chunk->shadow;
    if (!pool_lock())
        return NULL;
    if (!chunk->shadow) {
        AgentEntry entry = {.type = ENTRY_SHADOW, .address = address & ~(AGENT_CHUNK_BYTES - 1)};
        AgentShadow *shadow = pool_take_window(sizeof *shadow, &entry.offset);
        if (shadow && pool_write_entry(entry, NULL, 0))
            chunk->shadow = shadow;
        else
            chunk->refused = true;
    }
    lock_release();
    return chunk->shadow;
}

void shadow_leave_parent(void)
{
    for (unsigned slot = newest_slot; slot; slot = shadow_chunks[slot - 1].older_slot) {
        Chunk *chunk = &shadow_chunks[slot - 1];
        chunk->inherited |= chunk->shadow != NULL;
        chunk->shadow = NULL;
    }
}

static void write_cells(const Chunk *chunk, uint64_t offset, size_t bytes, uint16_t site)
{
    AgentShadow *shadow = chunk->shadow;
    uint16_t epoch = atomic_load_explicit(&pool->epoch, memory_order_relaxed);
    size_t end = (offset + bytes + AGENT_CELL_BYTES - 1) / AGENT_CELL_BYTES;
    for (size_t cell = offset / AGENT_CELL_BYTES; cell < end;) {
        size_t stop = round_up(cell + 1, CELLS_PER_STAMP);
        if (stop - cell == CELLS_PER_STAMP && stop <= end) {
            uint16_t *cells = &shadow->cells[cell];
            unsigned harmless = eight_cells_equal(cells, site);
            if (!chunk->inherited)
                harmless |= eight_cells_equal(cells, 0);
            if (harmless != ALL_EIGHT_CELLS)
                shadow->stamps[cell / CELLS_PER_STAMP] = epoch;
            atomic_signal_fence(memory_order_release);
            eight_cells_fill(cells, site);
            cell = stop;
            continue;
        }
        for (; cell < stop && cell < end; cell++) {
            uint16_t old = shadow->cells[cell];
            if (old != site && (old || chunk->inherited))
                shadow->stamps[cell / CELLS_PER_STAMP] = epoch;
            atomic_signal_fence(memory_order_release);
            shadow->cells[cell] = site;
        }
    }
}

static size_t bytes_in_chunk(uintptr_t address, size_t bytes)
{
    size_t room = AGENT_CHUNK_BYTES - address % AGENT_CHUNK_BYTES;
    return bytes < room ? bytes : room;
}

void shadow_write(uintptr_t address, size_t bytes, uint16_t site, bool shares_cell)
{
    for (size_t part; bytes; address += part, bytes -= part) {
        part = bytes_in_chunk(address, bytes);
        Chunk *chunk = make_chunk(address);
        AgentShadow *shadow = chunk ? make_shadow(chunk, address) : NULL;
        if (!shadow)
            continue;
        uint64_t offset = address % AGENT_CHUNK_BYTES;
        uint16_t old = shadow->cells[offset / AGENT_CELL_BYTES];
        if (shares_cell && old != site && (old || chunk->inherited))
            site = AGENT_SITE_UNKNOWN;
        write_cells(chunk, offset, part, site);
    }
}

void shadow_disown(uintptr_t address, size_t bytes)
{
    for (size_t part; bytes; address += part, bytes -= part) {
        part = bytes_in_chunk(address, bytes);
        Chunk *chunk = shadow_find(address);
        if (chunk && (chunk->shadow || chunk->inherited) && make_shadow(chunk, address))
            write_cells(chunk, address % AGENT_CHUNK_BYTES, part, AGENT_SITE_UNKNOWN);
    }
}

uint16_t *shadow_make_large_start(uintptr_t address)
{
    Chunk *chunk = make_chunk(address);
    return chunk ? &chunk->large_starts[address % AGENT_CHUNK_BYTES / AGENT_PAGE_BYTES] : NULL;
}
