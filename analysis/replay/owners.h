/* Who holds an address at the present time. */
#pragma once

#include "analysis/replay/process.h"
#include "analysis/replay/replay.h"

/* An owner, and its block around an address. `bytes` is 0 where that is no part of one object. */
typedef struct {
    uint32_t owner;
    uint64_t origin;
    uint64_t bytes;
} OwnedBlock;

void owners_init(Replay *replay);
uint32_t owner_intern(Replay *replay, Owner identity);

/* Whether pages that count for `from` pass to `to` when a block of it begins over them. */
bool owner_outranks(const Replay *replay, uint32_t to, uint32_t from);

/* `heap` is the heap block at the address, or NULL. */
OwnedBlock owner_of_sample(Replay *replay, Process *process, const Sample *sample,
                           const Range *heap);

/* Lowers *until to where the answer may change. A heap block holds its pages whole. */
OwnedBlock owner_of_pages(Replay *replay, Process *process, uint64_t address, uint64_t *until);
