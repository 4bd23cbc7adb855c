/* Finds the cache lines that CPUs of several nodes write, in bounded memory. */
#pragma once

#include <stddef.h>

#include "analysis/replay/access.h"

#define CACHE_LINE_USERS 16

typedef struct CacheLines CacheLines;

typedef struct {
    uint32_t thread;
    uint32_t location;
    uint16_t cpu_node;
    uint8_t offset;
    double samples;
    double stores;
    uint32_t field;
} LineUser;

typedef struct {
    uint32_t owner;
    uint32_t thread; /* in whose process `address` holds */
    uint64_t address;
    int64_t offset;
    Weight weight;
    double hitm;
    double handovers;
    uint16_t last_node;
    uint64_t writer_nodes[16];
    uint32_t writer_at[CACHE_LINE_BYTES]; /* a thread's index plus one */
    bool shares_an_offset;
    size_t user_count;
    LineUser users[CACHE_LINE_USERS];
} SharedLine;

CacheLines *cache_lines_new(size_t *usage);
void cache_lines_add(CacheLines *lines, const Access *access);
size_t cache_lines_count(const CacheLines *lines);
const SharedLine *cache_lines_at(const CacheLines *lines, size_t index);

uint32_t shared_line_writer_threads(const SharedLine *line);
uint32_t shared_line_writer_nodes(const SharedLine *line);

void cache_lines_free(CacheLines *lines);
