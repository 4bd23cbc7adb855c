/* Reads the dynamic sections of loaded modules, and finds their symbols.
 *
 * dlsym will not do: it takes the loader's lock, allocates, changes what dlerror returns, and
 * before glibc 2.34 lives in a library that the program may lack. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    uintptr_t bias;
    const Elf64_Dyn *entries; /* or NULL */
} Dynamic;

Dynamic dynamic_of(const struct dl_phdr_info *info);

/* These give 0 for a tag that is absent. */
uint64_t dynamic_value(Dynamic dynamic, int64_t tag);
void *dynamic_pointer(Dynamic dynamic, int64_t tag);

size_t dynamic_symbol_count(Dynamic dynamic);

/* The address of what the module itself defines under that name, or NULL. */
void *dynamic_find(Dynamic dynamic, const char *name);

/* The first definition in the modules that follow the agent, or NULL. */
void *dynamic_find_next(const char *name);

/* Whether a module before the agent, such as the program, defines the name. */
bool dynamic_is_preempted(const char *name);
