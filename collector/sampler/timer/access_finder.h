/* Finds the memory access that a thread was waiting for, from its registers and its code. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "collector/sampler/timer/x86/sampled_registers.h"
#include "proto/records.h"

/* Reads up to `size` bytes of a process's memory, within one page, and returns how many it got. */
typedef struct {
    size_t (*read)(void *context, uint32_t pid, uint64_t address, void *buffer, size_t size);
    void *context;
} CodeReader;

typedef struct AccessFinder AccessFinder;

AccessFinder *access_finder_new(CodeReader code);

/* Takes the registers in perf's order, and the sample's pid and tid. Where it finds an access it
 * sets the sample's operation, address and flags, and moves its ip to that instruction. */
void access_finder_find(AccessFinder *finder, const uint64_t registers[ACCESS_REGISTER_COUNT],
                        Sample *sample);

/* The process's code has changed (exec, a new executable mapping), or it has ended. */
void access_finder_forget(AccessFinder *finder, uint32_t pid);

void access_finder_free(AccessFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AccessFinder, access_finder_free)
