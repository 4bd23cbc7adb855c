#include "cli/recording/node_links.h"

#include <errno.h>

#include "base/error.h"

char *node_links_path(const Np__Machine *machine)
{
    const Np__Topology *topology = machine->topology;
    g_autoptr(GString) kind = g_string_new(machine->cpu_model);
    for (size_t i = 0; topology && i < topology->n_nodes; i++) {
        const Np__Node *node = topology->nodes[i];
        g_string_append_printf(kind, " %u:%d:%zu", node->id, node->kind, node->n_local_cpus);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, kind->str, -1);
    return g_strdup_printf("%s/numaprof/links-%.12s.ini", g_get_user_state_dir(), digest);
}

GPtrArray *node_links_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

bool node_links_save(const Np__Machine *machine, const GPtrArray *links, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (guint i = 0; i < links->len; i++) {
        const Np__NodeLink *link = links->pdata[i];
        g_autofree char *group = g_strdup_printf("%u to %u", link->cpu_node, link->memory_node);
        g_key_file_set_uint64(file, group, "cpu_node", link->cpu_node);
        g_key_file_set_uint64(file, group, "memory_node", link->memory_node);
        g_key_file_set_double(file, group, "latency_ns", link->latency_ns);
        g_key_file_set_uint64(file, group, "bandwidth_mib_s", link->bandwidth_mib_s);
    }
    g_autofree char *path = node_links_path(machine);
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return error_set_errno(error, errno, "cannot make the folder %s", folder);
    return g_key_file_save_to_file(file, path, error);
}

static bool read_link(GKeyFile *file, const char *group, Np__NodeLink *link, GError **error)
{
    static const char *const keys[] = {"cpu_node", "memory_node", "latency_ns", "bandwidth_mib_s"};
    double values[G_N_ELEMENTS(keys)];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(GError) cause = NULL;
        values[i] = g_key_file_get_double(file, group, keys[i], &cause);
        if (cause || !(values[i] >= 0 && values[i] <= UINT32_MAX))
            return error_set(error, ERROR_DAMAGED, "[%s] has no number for %s", group, keys[i]);
    }
    np__node_link__init(link);
    link->cpu_node = (uint32_t)values[0];
    link->memory_node = (uint32_t)values[1];
    link->latency_ns = values[2];
    link->bandwidth_mib_s = (uint64_t)values[3];
    return true;
}

static bool read_links(const char *path, GPtrArray *links, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, error))
        return false;
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        Np__NodeLink *link = g_new0(Np__NodeLink, 1);
        g_ptr_array_add(links, link);
        if (!read_link(file, *group, link, error))
            return false;
    }
    return true;
}

GPtrArray *node_links_load(const Np__Machine *machine, GError **error)
{
    g_autoptr(GPtrArray) links = node_links_new();
    g_autofree char *path = node_links_path(machine);
    g_autoptr(GError) cause = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS) || read_links(path, links, &cause))
        return g_steal_pointer(&links);
    error_set(error, ERROR_DAMAGED,
              "The node measurements in %s cannot be used: %s.\n"
              "Measure again:  numaprof doctor --measure",
              path, cause->message);
    return NULL;
}
