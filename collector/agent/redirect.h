/* Hooks functions of a loaded library without exporting their names.
 *
 * Exporting them would change programs that lack the library: some test for mallocx to detect
 * jemalloc, and a plugin of a C program would lose the operator new that it brings. */
#pragma once

#include <stddef.h>

#include "collector/agent/module.h"

typedef struct {
    const char *name;
    void *hook;
    void **original; /* set where the library defines the name */
} Redirect;

/* Changes the library's symbols, for what is bound later. With `is_bound`, the loader has done
 * with all modules, and every call that is bound already is changed too. */
void redirect_functions(const struct dl_phdr_info *library, bool is_bound,
                        const Redirect *redirects, size_t count);
