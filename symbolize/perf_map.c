#include "symbolize/perf_map.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_LINE_BYTES = 4096 }; /* a longer name is cut */

static bool take_number(char **text, uint64_t *number)
{
    char *start = *text;
    *number = g_ascii_strtoull(start, text, 16);
    return *text != start && (**text == ' ' || **text == '\t');
}

static size_t first_from(const uint64_t *addresses, size_t count, uint64_t start)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (addresses[middle] < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A last line without its end is still being written, so it does not count. */
static bool read_line(FILE *map, char line[MAX_LINE_BYTES])
{
    if (!fgets(line, MAX_LINE_BYTES, map))
        return false;
    int last = strchr(line, '\n') ? '\n' : 0;
    while (last != '\n' && last != EOF)
        last = getc(map);
    return last != EOF;
}

void perf_map_find_names(FILE *map, const uint64_t *addresses, size_t count, char **names)
{
    for (char line[MAX_LINE_BYTES]; read_line(map, line);) {
        char *name = line;
        uint64_t start, bytes;
        if (!take_number(&name, &start) || !take_number(&name, &bytes) || !*g_strstrip(name))
            continue;
        for (size_t i = first_from(addresses, count, start);
             i < count && addresses[i] - start < bytes; i++) {
            g_free(names[i]);
            names[i] = g_strdup(name);
        }
    }
}
