#include "collector/agent/libraries.h"

#include "collector/agent/allocators.h"
#include "collector/agent/java.h"
#include "collector/agent/module.h"
#include "collector/agent/python.h"

typedef struct {
    uint64_t to_skip;
    bool is_bound;
} Round;

static LoadedModule loader;
static uint64_t loads_seen;

static int count_module(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)info;
    (void)size;
    ++*(uint64_t *)count;
    return 0;
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    Round *round = context;
    if (round->to_skip) {
        round->to_skip--;
        return 0;
    }
    allocators_visit(info, round->is_bound);
    python_visit(info);
    java_visit(info);
    return 0;
}

/* Runs for the first module only, so as to hold the loader's lock. New ones are last in the list.
 */
static int visit_new_modules(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    Round *round = context;
    uint64_t loads = info->dlpi_adds - loads_seen;
    loads_seen = info->dlpi_adds;
    if (loads) {
        uint64_t count = 0;
        dl_iterate_phdr(count_module, &count);
        round->to_skip = count > loads ? count - loads : 0;
        dl_iterate_phdr(visit_module, round);
    }
    return 1;
}

void libraries_start(void)
{
    dl_iterate_phdr(visit_new_modules, &(Round){.is_bound = true});
    module_find(_r_debug.r_brk, &loader);
}

void libraries_visit_new(uintptr_t return_address)
{
    if (module_holds(&loader, return_address))
        dl_iterate_phdr(visit_new_modules, &(Round){.is_bound = false});
}

void libraries_forget_gone(void)
{
    allocators_forget_gone();
    python_forget_gone();
    java_forget_gone();
}
