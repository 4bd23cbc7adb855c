#include "base/clock.h"

#include <glib.h>
#include <string.h>

static int64_t namespace_offset_ns; /* set before main() */

/* The file tells of the namespace that our children get, which need not be our own yet. */
__attribute__((constructor)) static void read_namespace_offset(void)
{
    g_autofree char *own = g_file_read_link("/proc/self/ns/time", NULL);
    g_autofree char *of_children = g_file_read_link("/proc/self/ns/time_for_children", NULL);
    g_autofree char *text = NULL;
    if (g_strcmp0(own, of_children) != 0 ||
        !g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL))
        return;
    char *field = text + strcspn(text, " "); /* the first line: "monotonic SECONDS NANOSECONDS" */
    int64_t seconds = g_ascii_strtoll(field, &field, 10);
    namespace_offset_ns = seconds * (int64_t)NS_PER_S + g_ascii_strtoll(field, NULL, 10);
}

uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - (uint64_t)namespace_offset_ns;
}
