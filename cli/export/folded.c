/* Folded stacks for flame graphs: frames joined by semicolons, a space, and a count. */
#include <inttypes.h>
#include <string.h>

#include "base/safe_text.h"
#include "cli/export/export.h"

static void fold(void *context, const ModelFrame *frames, size_t depth, const Weight *weight)
{
    GTree *totals = context; /* from a path to its Weight */
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *name = g_strdelimit(safe_text_line(frames[i].function), ";", ',');
        g_string_append_printf(path, "%s%s", i ? ";" : "", name);
        if (frames[i].line && name[0] != '[')
            g_string_append_printf(path, ":%u", frames[i].line);
    }
    Weight *total = g_tree_lookup(totals, path->str);
    if (!total)
        g_tree_insert(totals, g_strdup(path->str), total = g_new0(Weight, 1));
    weight_add(total, weight);
}

static int compare_paths(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void write_folded(const Model *model, const ExportOptions *options, FILE *out)
{
    g_autoptr(GTree) totals = g_tree_new_full(compare_paths, NULL, g_free, g_free);
    export_paths(model, options, fold, totals);
    for (GTreeNode *node = g_tree_node_first(totals); node; node = g_tree_node_next(node)) {
        int64_t value = path_metric_value(options->metric, g_tree_node_value(node));
        if (value)
            fprintf(out, "%s%s %" PRId64 "\n", model->prediction ? "[prediction];" : "",
                    (const char *)g_tree_node_key(node), value);
    }
}

const Exporter exporter_folded = {.name = "folded", .uses_paths = true, .write = write_folded};
