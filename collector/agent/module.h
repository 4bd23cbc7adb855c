/* Finds the loaded module that holds an address. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t start;
    uintptr_t end;
    const char *path;
    const uint8_t *eh_frame_header; /* or NULL */
    uintptr_t bias;                 /* an address in the process, less its ELF address */
} LoadedModule;

bool module_find(uintptr_t address, LoadedModule *module);

void module_leave_parent(void);

/* This also serves for a module that is still being loaded. */
LoadedModule module_of(const struct dl_phdr_info *info);

/* Empties `module` if it has been unloaded, so that it holds no address any more. */
void module_forget_if_gone(LoadedModule *module);

static inline bool module_holds(const LoadedModule *module, uintptr_t address)
{
    return address - module->start < module->end - module->start;
}
