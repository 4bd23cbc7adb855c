/* Tells the mappings of HotSpot's Java heap from the virtual machine's others. */
#pragma once

#include <link.h>
#include <stdbool.h>

void java_visit(const struct dl_phdr_info *info);
void java_forget_gone(void);

/* Whether a call of mmap from there has made a part of the heap usable. */
bool java_maps_heap(uintptr_t return_address, const void *address, int protection, int flags);

void java_log_heap(const void *address, size_t bytes);
