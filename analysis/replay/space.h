/* Address spaces: what is mapped where, and what fork, munmap and mremap do to it. */
#pragma once

#include "analysis/replay/process.h"
#include "analysis/replay/replay.h"

/* The pages behind an address: its process's own, or a shared object's. */
typedef struct {
    Pages *pages;
    uint64_t origin; /* the address minus this is its key in `pages` */
    uint32_t serial;
} PageStore;

void space_init(Replay *replay, Process *process);
void space_inherit(Process *child, const Process *parent);
void space_clear(Process *process);
void space_map(Replay *replay, Process *process, const Np__Mapping *mapping);
void space_unmap(Replay *replay, Process *process, uint64_t start, uint64_t end);
void space_remap(Replay *replay, Process *process, const Np__Remapping *move);
void space_load_module(Replay *replay, Process *process, const Np__ModuleLoad *load);
void shared_object_clear(SharedObject *object);

static inline PageStore private_pages(Process *process)
{
    return (PageStore){&process->pages, 0, process->serial};
}

/* Lowers *until, unless that is NULL, to where the answer may change. */
PageStore space_pages(const Replay *replay, Process *process, uint64_t address, uint64_t *until);
