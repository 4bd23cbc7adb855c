/* The modules of a recording: finds the very file behind each executable mapping, once. */
#pragma once

#include "proto/sequencer.h"
#include "symbolize/module.h"

typedef struct ModuleSet ModuleSet;

/* With `live` the processes run on this machine. Modules and notes are added to `out`. */
ModuleSet *module_set_new(Sequencer *out, bool live);

/* Holds on to the process's root where that is a container's, so that it outlasts the process. */
void module_set_keep_root(ModuleSet *set, uint32_t pid);

/* The module that a Mapping event maps, or NULL for code that is in no file. Sets `*is_new`. */
const Module *module_set_find(ModuleSet *set, const Np__Event *event, bool *is_new);

/* A module for code that no ELF file holds: a script, or what a process compiled as it ran. */
const Module *module_set_add_without_binary(ModuleSet *set, const char *path, ModuleRole role);

/* Says that an address was found in the module. If its file is missing, a note tells so, once. */
void module_set_mark_used(ModuleSet *set, const Module *module);

void module_set_free(ModuleSet *set);
