/* Copies some types out of a BTF, with all that they hold by value. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

typedef struct BtfSubset BtfSubset;

BtfSubset *btf_subset_new(const struct btf *whole);

/* Sizes, offsets and the values of enumerations stay. Every pointer points to void. */
void btf_subset_add(BtfSubset *subset, __u32 id);

/* Frees the subset, and returns its types, or NULL if memory ran out. */
struct btf *btf_subset_finish(BtfSubset *subset);
