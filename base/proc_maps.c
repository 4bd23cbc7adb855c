#include "base/proc_maps.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

char *proc_maps_read(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool parse_line(char *line, MapsEntry *entry)
{
    char access[4];
    unsigned device_major, device_minor;
    int path_offset = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n", &entry->start,
               &entry->end, access, &entry->offset, &device_major, &device_minor, &entry->inode,
               &path_offset) != 7)
        return false;
    entry->readable = access[0] == 'r';
    entry->writable = access[1] == 'w';
    entry->executable = access[2] == 'x';
    entry->shared = access[3] == 's';
    entry->device = makedev(device_major, device_minor);
    entry->path = line + path_offset;
    return true;
}

bool proc_maps_next(char **cursor, MapsEntry *entry)
{
    for (char *line; (line = strsep(cursor, "\n"));) {
        if (parse_line(line, entry))
            return true;
    }
    return false;
}
