#include "collector/bpf/anonymous_areas.h"

#include "base/proc_maps.h"

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"[anon:", "[anon_shmem:", "/dev/zero", "/SYSV",
                                           "/anon_hugepage"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return path[0] == '\0';
}

GArray *anonymous_areas_read(pid_t pid)
{
    GArray *areas = g_array_new(false, false, sizeof(AnonymousArea));
    g_autofree char *maps = proc_maps_read(pid);
    MapsEntry entry;
    for (char *cursor = maps; proc_maps_next(&cursor, &entry);) {
        if (!is_anonymous(entry.path))
            continue;
        AnonymousArea area = {entry.start, entry.end, entry.shared};
        AnonymousArea *last =
            areas->len ? &g_array_index(areas, AnonymousArea, areas->len - 1) : NULL;
        if (last && last->end == area.begin && last->shared == area.shared)
            last->end = area.end;
        else
            g_array_append_val(areas, area);
    }
    return areas;
}
