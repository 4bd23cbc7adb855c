/* Allocators other than the C library's: their further entry points, and their own mappings. */
#pragma once

#include <link.h>
#include <stdbool.h>

void allocators_start(void);

/* Hooks the calls of a module that is an allocator. `is_bound` is as for redirect_functions(). */
void allocators_visit(const struct dl_phdr_info *info, bool is_bound);
void allocators_forget_gone(void);

/* Whether a mapping made from there is an allocator's pool. A plain one is
 * private and anonymous. */
bool allocators_own_mapping(uintptr_t return_address, bool is_plain);
