#include "daemon/supervisor/machine.h"

#include "collector/topology/topology.h"
#include "proto/message.h"

static const char *const CHANGEABLE[] = {
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/node/has_memory",
    "/proc/sys/kernel/numa_balancing",
    "/sys/kernel/mm/transparent_hugepage/enabled",
};

static char *read_or_empty(const char *path)
{
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : g_strdup("");
}

const Np__Machine *machine_cache_get(MachineCache *cache, GError **error)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CHANGEABLE); i++) {
        g_autofree char *text = read_or_empty(CHANGEABLE[i]);
        g_string_append_printf(signature, "%s\n", text);
    }
    if (!cache->machine || g_strcmp0(signature->str, cache->signature) != 0) {
        machine_cache_clear(cache);
        cache->machine = topology_discover(error);
        cache->signature = g_strdup(signature->str);
    }
    return cache->machine;
}

void machine_cache_clear(MachineCache *cache)
{
    g_clear_pointer(&cache->machine, message_free);
    g_clear_pointer(&cache->signature, g_free);
}
