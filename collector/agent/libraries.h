/* Shows each module of the program, as it is loaded, to the parts that know some library. */
#pragma once

#include <link.h>

#include "collector/agent/system.h"

void libraries_start(void);
void libraries_visit_new(uintptr_t return_address);

/* Call it when a module may have been unloaded. */
void libraries_forget_gone(void);

/* dlopen can have no hook, because it searches the run path of whoever calls it. But the loader
 * calls calloc for the versions of a new module: after it is mapped, and before it is bound. */
ALWAYS_INLINE void libraries_notice_calloc(uintptr_t return_address)
{
    if (UNLIKELY(_r_debug.r_state == RT_ADD))
        libraries_visit_new(return_address);
}
