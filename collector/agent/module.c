#include "collector/agent/module.h"

#include "collector/agent/lock.h"

/* What glibc's _dl_find_object fills in. It came with 2.35, whose headers the build may lack. */
typedef struct {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    const struct link_map *link_map;
    const uint8_t *eh_frame_header;
    uint64_t reserved[7];
} FoundObject;

extern int find_object(uintptr_t address, FoundObject *found) __asm__("_dl_find_object")
    __attribute__((weak));

LoadedModule module_of(const struct dl_phdr_info *info)
{
    LoadedModule module = {.path = info->dlpi_name, .bias = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module.eh_frame_header = (const uint8_t *)start;
        if (segment->p_type == PT_LOAD && (!module.end || start < module.start))
            module.start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > module.end)
            module.end = start + segment->p_memsz;
    }
    return module;
}

static int match_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    LoadedModule *wanted = context;
    LoadedModule module = module_of(info);
    if (!module_holds(&module, wanted->start))
        return 0;
    *wanted = module;
    return 1;
}

static _Atomic unsigned threads_in_loader;
static bool loader_may_be_locked;

void module_leave_parent(void)
{
    loader_may_be_locked |= threads_in_loader > 0;
}

/* The only way in an older C library takes the loader's lock. No thread may be stopped with it, and
 * a fork leaves it locked for good. */
static bool find_with_lock(uintptr_t address, LoadedModule *module)
{
    if (loader_may_be_locked)
        return false;
    LoadedModule wanted = {.start = address};
    HeldSignals held = signals_hold();
    threads_in_loader++;
    bool is_found = dl_iterate_phdr(match_module, &wanted);
    threads_in_loader--;
    signals_restore(held);
    if (!is_found)
        return false;
    *module = wanted;
    return true;
}

bool module_find(uintptr_t address, LoadedModule *module)
{
    if (!find_object)
        return find_with_lock(address, module);
    FoundObject found;
    if (find_object(address, &found) != 0)
        return false;
    *module = (LoadedModule){found.start, found.end, found.link_map->l_name, found.eh_frame_header,
                             found.link_map->l_addr};
    return true;
}

void module_forget_if_gone(LoadedModule *module)
{
    LoadedModule now;
    if (module->end != module->start &&
        (!module_find(module->start, &now) || now.path != module->path))
        module->end = module->start;
}
