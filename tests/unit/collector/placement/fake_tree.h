/* A temporary folder of made-up sysfs and proc files. */
#pragma once

#include <glib.h>

typedef struct FakeTree FakeTree;

FakeTree *fake_tree_new(void);
const char *fake_tree_root(const FakeTree *tree);
void fake_tree_add(FakeTree *tree, const char *path, const char *contents);
void fake_tree_free(FakeTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeTree, fake_tree_free)
