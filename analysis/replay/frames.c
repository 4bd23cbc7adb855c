#include "analysis/replay/frames.h"

#include <string.h>

/* For allocators linked into the program, which no module marks as the system's. */
static const char *const allocator_names[] = {
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "posix_memalign",
    "aligned_alloc",
    "memalign",
    "valloc",
    "pvalloc",
    "strdup",
    "strndup",
    "mmap",
    "mmap64",
    "__mmap",
    "__mmap64",
    "mremap",
    "brk",
    "__brk",
    "sbrk",
    "__sbrk",
    "shmat",
    "sysmalloc",
    "sysmalloc_mmap",
    "_int_malloc",
    "_int_realloc",
    "_int_memalign",
    "_mid_memalign",
    "_start",
    "mallocx",
    "rallocx",
    NULL,
};

static const char *const allocator_prefixes[] = {
    "operator new", "__libc_",         "__GI_",      "je_",         "tcmalloc::",
    "numa_alloc",   "hbw_malloc",      "hbw_calloc", "hbw_realloc", "hbw_posix_memalign",
    "memkind_",     "__rust_",         "__rdl_",     "__rg_",       "__rustc::",
    "numaprof_",    "__numaprof_MOD_", "numaprof::", NULL,
};

/* A project may have a namespace of the same name, so a frame with a file goes by its file. */
static const char *const rust_prefixes[] = {"alloc::", "core::", "hashbrown::", NULL};

static const char *const library_prefixes[] = {
    "std::", "__gnu_cxx::", "__cxa_", "_gfortran_", "_gfortrani_", NULL,
};

static const char *const library_folders[] = {
    "/usr/include/", "/usr/lib/gcc/",  "/usr/lib/llvm", "/usr/lib/clang/",
    "/rustc/",       "/usr/src/rustc", "/rust/deps/",   NULL,
};

static const char *const library_folder_parts[] = {
    "/include/c++/",
    "/library/alloc/src/",
    "/library/core/src/",
    "/library/std/src/",
    "library/alloc/src/",
    "/hashbrown",
    NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (g_str_has_prefix(text, *prefixes))
            return true;
    }
    return false;
}

static bool is_allocator(const char *function)
{
    return function && (g_strv_contains(allocator_names, function) ||
                        starts_with_any(function, allocator_prefixes));
}

/* Skips a template's return type, and the "<" or "<T as " of a Rust method. */
static const char *qualified_name(const char *function)
{
    if (*function == '<') {
        const char *trait = strstr(function, " as ");
        bool is_generic = trait && !memchr(function, ':', (size_t)(trait - function));
        return is_generic ? trait + strlen(" as ") : function + 1;
    }
    const char *name = function;
    int depth = 0;
    for (const char *at = function; *at && (depth > 0 || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth == 0 && *at == ' ')
            name = at + 1;
    }
    return name;
}

bool frame_is_library(const ModelFrame *frame)
{
    if (frame->file) {
        if (starts_with_any(frame->file, library_folders))
            return true;
        for (const char *const *part = library_folder_parts; *part; part++) {
            if (strstr(frame->file, *part))
                return true;
        }
    }
    if (!frame->function)
        return false;
    const char *name = qualified_name(frame->function);
    return is_allocator(frame->function) || starts_with_any(name, library_prefixes) ||
           (!frame->file && starts_with_any(name, rust_prefixes));
}

bool pattern_matches(GRegex *pattern, const char *text)
{
    if (!text)
        return false;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_match(pattern, valid, 0, NULL);
}

ModelFrame frames_access_site(const CatalogLocation *location)
{
    for (size_t i = 0; i < location->frames.count; i++) {
        if (!frame_is_library(&location->frames.at[i]))
            return location->frames.at[i];
    }
    return location->frames.count > 0 ? location->frames.at[0] : (ModelFrame){0};
}

Caller frames_allocation_site(const Catalog *catalog, const CatalogStack *stack, GRegex *skip)
{
    Caller best = {0};
    int best_merit = 0;
    for (size_t depth = 0; stack && depth < stack->depth; depth++) {
        const CatalogLocation *location = catalog_get(catalog->locations, stack->locations[depth]);
        if (!location)
            continue;
        const CatalogModule *module = catalog_get(catalog->modules, location->module);
        for (size_t i = 0; i < MAX(location->frames.count, 1); i++) {
            Caller caller = {location, module, {0}, depth};
            if (i < location->frames.count)
                caller.frame = location->frames.at[i];
            bool is_users =
                !(module && module->facts.is_system) && !frame_is_library(&caller.frame);
            if (is_users && !(skip && pattern_matches(skip, caller.frame.function)))
                return caller;
            int merit = is_users ? 3 : (is_allocator(caller.frame.function) ? 1 : 2);
            /* Of a stack that holds only skipped wrappers, the outermost says most. */
            if (merit > best_merit || is_users) {
                best = caller;
                best_merit = merit;
            }
        }
    }
    return best;
}
