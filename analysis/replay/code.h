/* Modules and source positions, as both the catalog and the model hold them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/profile.pb-c.h"

#define LIST_OF(Type) \
    struct {          \
        Type *at;     \
        size_t count; \
    }

typedef struct {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_bytes;
    uint64_t modified_unix_ns;
    bool is_program;
    bool is_system;
    bool is_allocator; /* one that stands in for the C library's, such as jemalloc */
    bool waits;        /* a threading runtime, MPI or one of its transports */
} ModelModule;

typedef struct {
    const char *function;
    const char *file;
    uint32_t line; /* 0 for unknown */
    uint32_t function_line;
    Np__Role role;
} ModelFrame;

/* As the message of that name. All of it is 0 where no call can be added. */
typedef struct {
    Np__CallSpot__Holder holder;
    uint32_t line;
    uint32_t loop_line;
    uint32_t loop_last_line;
    bool needs_braces;
    bool is_placed;
    bool has_page_size;
} CallSpot;
