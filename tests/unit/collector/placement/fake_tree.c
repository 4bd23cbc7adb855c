#include "tests/unit/collector/placement/fake_tree.h"

#include <ftw.h>
#include <stdio.h>

#include "tests/support/unit.h"

struct FakeTree {
    char *root;
};

FakeTree *fake_tree_new(void)
{
    FakeTree *tree = g_new(FakeTree, 1);
    tree->root = g_dir_make_tmp("numaprof-tree-XXXXXX", NULL);
    require(tree->root);
    return tree;
}

const char *fake_tree_root(const FakeTree *tree)
{
    return tree->root;
}

void fake_tree_add(FakeTree *tree, const char *path, const char *contents)
{
    g_autofree char *file = g_build_filename(tree->root, path, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    require(g_mkdir_with_parents(folder, 0700) == 0);
    require(g_file_set_contents(file, contents, -1, NULL));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void fake_tree_free(FakeTree *tree)
{
    if (!tree)
        return;
    nftw(tree->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(tree->root);
    g_free(tree);
}
