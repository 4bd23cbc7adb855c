#include "collector/topology/topology.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/page.h"
#include "collector/topology/layout.h"
#include "collector/topology/sysfs.h"

#define PLUGINS_VARIABLE "HWLOC_PLUGINS_PATH"

typedef struct hwloc_topology Hwloc;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hwloc, hwloc_topology_destroy)

static Hwloc *new_hwloc(GError **error)
{
    Hwloc *hwloc;
    if (hwloc_topology_init(&hwloc)) {
        error_set_errno(error, errno, "cannot start hwloc");
        return NULL;
    }
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x20800
    flags |= HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS; /* which only saves time */
#endif
    hwloc_topology_set_flags(hwloc, flags);
    return hwloc;
}

/* The plugins find only devices, and would load X11, OpenCL and libxml2 into the daemon. */
static Hwloc *new_hwloc_without_plugins(GError **error)
{
    g_autofree char *before = g_strdup(g_getenv(PLUGINS_VARIABLE));
    g_setenv(PLUGINS_VARIABLE, "", true);
    Hwloc *hwloc = new_hwloc(error);
    if (before)
        g_setenv(PLUGINS_VARIABLE, before, true);
    else
        g_unsetenv(PLUGINS_VARIABLE);
    return hwloc;
}

/* The chosen word of a setting such as "always [madvise] never". */
static char *read_choice(const char *path)
{
    g_autofree char *text = sysfs_read("%s", path);
    const char *start = text ? strchr(text, '[') : NULL;
    return start ? g_strndup(start + 1, strcspn(start + 1, "]")) : g_strdup("");
}

Np__Machine *topology_discover(GError **error)
{
    g_autoptr(Hwloc) hwloc = new_hwloc_without_plugins(error);
    if (!hwloc)
        return NULL;
    /* The x86 component would move this thread to every CPU in turn. */
    hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(hwloc)) {
        error_set_errno(error, errno, "cannot read this machine's topology from /sys");
        return NULL;
    }
    g_autoptr(MachineLayout) layout = layout_from_hwloc(hwloc, error);
    if (!layout)
        return NULL;
    layout_apply_sysfs(layout, SYSFS_NODES);

    g_autofree char *balancing = sysfs_read("/proc/sys/kernel/numa_balancing");
    g_autofree char *huge_pages = read_choice("/sys/kernel/mm/transparent_hugepage/enabled");
    struct utsname system = {0};
    uname(&system);
    Np__Machine machine = NP__MACHINE__INIT;
    machine.kernel = system.release;
    machine.architecture = system.machine;
    machine.page_bytes = BASE_PAGE_BYTES;
    machine.numa_balancing = balancing && balancing[0] != '0';
    machine.transparent_huge_pages = huge_pages;
    return layout_describe(layout, machine);
}

/* hwloc 2.9 crashes on an object that has a set without its complete one. */
static bool lacks_a_complete_set(const char *xml)
{
    if (!strstr(xml, "<topology version="))
        return false;
    for (const char *tag = xml; (tag = strstr(tag, "<object "));) {
        size_t size = strcspn(tag, ">");
        g_autofree char *text = g_strndup(tag, size);
        if ((strstr(text, " cpuset=") && !strstr(text, " complete_cpuset=")) ||
            (strstr(text, " nodeset=") && !strstr(text, " complete_nodeset=")))
            return true;
        tag += size;
    }
    return false;
}

Np__Machine *topology_from_xml(const char *xml, size_t size, GError **error)
{
    if (size > TOPOLOGY_MAX_XML_BYTES) {
        error_set(error, ERROR_LIMIT, "the topology has %zu bytes, and the limit is %d MiB", size,
                  TOPOLOGY_MAX_XML_BYTES >> 20);
        return NULL;
    }
    g_autofree char *text = g_strndup(size ? xml : "", size);
    g_autoptr(Hwloc) hwloc = new_hwloc(error);
    if (!hwloc)
        return NULL;
    if (lacks_a_complete_set(text) || hwloc_topology_set_xmlbuffer(hwloc, text, (int)size + 1) ||
        hwloc_topology_load(hwloc)) {
        error_set(error, ERROR_DAMAGED,
                  "not a topology in the XML format of hwloc 1 or 2.\n"
                  "  Write one on the machine:  lstopo machine.xml\n"
                  "  or, with hwloc 3:          lstopo --export-xml-flags v2 machine.xml");
        return NULL;
    }
    g_autoptr(MachineLayout) layout = layout_from_hwloc(hwloc, error);
    return layout ? layout_describe(layout, (Np__Machine)NP__MACHINE__INIT) : NULL;
}
