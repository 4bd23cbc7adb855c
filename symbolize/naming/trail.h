/* Follows a block outwards through the stack that allocated it, for as long as each function hands
 * it on. For one thread. */
#pragma once

#include "proto/profile.pb-c.h"
#include "symbolize/debug_info.h"
#include "symbolize/module.h"
#include "symbolize/naming/block_content.h"

typedef struct {
    const Module *module; /* NULL where the file is not to be had */
    DebugInfo *info;
    uint64_t address; /* within the call */
} TrailCall;

typedef struct TrailReader TrailReader;

/* The modules and their DebugInfos must outlive it. */
TrailReader *trail_reader_new(void);

/* The calls are innermost first. Returns a catalog with the stack's trail, for message_free(), or
 * NULL where there is nothing to say. It also tells what the stack's blocks hold. */
Np__Catalog *trail_reader_read(TrailReader *reader, uint32_t stack, const char *allocator,
                               const TrailCall *calls, size_t depth, BlockContent *content);

void trail_reader_free(TrailReader *reader);
