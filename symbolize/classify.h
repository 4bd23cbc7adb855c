/* The one place that knows system code, allocators, the agent and waiting code by their names, and
 * what the path of a mapping means. A profile stores the answers, so no reader looks at a name. */
#pragma once

#include "proto/batch.h"

/* What unwinding needs to know of a module, which is more than the Role that a profile stores. */
typedef enum {
    MODULE_USER,
    MODULE_RUNTIME, /* of a language, or the agent: never the site that the user looks for */
    MODULE_LIBC,
    MODULE_LOADER,
    MODULE_POOL_ALLOCATOR, /* carves every block out of mappings that it keeps */
} ModuleRole;

ModuleRole module_role_of(const char *path);

/* These take an ELF symbol. The first gives the plain name of malloc or a relative, or NULL. */
const char *symbol_heap_call(const char *symbol);
bool symbol_is_mapping_call(const char *symbol);
bool symbol_is_in_glibc_malloc(const char *symbol);
bool symbol_is_in_pool_allocator(const char *symbol);

bool module_is_agent(const char *path);
Np__Role classify_module(const Np__Module *module);
Np__Activity classify_module_activity(const Np__Module *module);

/* The function is demangled. Either text is empty where it is unknown. */
Np__Role classify_frame(const char *function, const char *file);
Np__Activity classify_frame_activity(const char *function);

/* These take the path of a Python file or of a native module. A library is the standard one, or an
 * installed package. Those that make arrays do so only for the line of Python that calls them. */
bool python_path_is_library(const char *path);
bool python_path_is_interpreter(const char *path);
bool python_path_makes_arrays(const char *path);

/* How much of the path all files of its installed package share, or 0 outside of one. */
size_t python_path_package_length(const char *path);

Np__Mapping__Kind classify_mapping(const Np__Mapping *mapping);

/* A stage that fills in these answers where a record lacks them. `next` must outlive the result. */
RecordSink classify_sink(const RecordSink *next);
