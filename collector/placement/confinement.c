#include "collector/placement/confinement.h"

#include <string.h>

#include "base/id_list.h"
#include "collector/placement/proc_files.h"
#include "collector/topology/sysfs.h"

enum { MAX_STATUS_BYTES = 1 << 20, MAX_PATH_BYTES = 4096 };

static char *line_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? g_strndup(found + strlen(key), strcspn(found + strlen(key), "\n")) : NULL;
}

/* The CPUs of the cpuset, and its folder, under either version of cgroups. A cpuset outside our
 * cgroup namespace has ".." in its path, and cannot be seen. */
static char *read_cpuset(pid_t pid, pid_t tid, char **folder)
{
    static const struct {
        const char *mount;
        const char *file;
    } versions[] = {{"/sys/fs/cgroup", "cpuset.cpus.effective"},
                    {"/sys/fs/cgroup/cpuset", "cpuset.effective_cpus"}};
    g_autoptr(GString) path = proc_read(pid, tid, "cpuset", MAX_PATH_BYTES);
    if (!path || strstr(g_strchomp(path->str), "/.."))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        char *cpus = sysfs_read("%s%s/%s", versions[i].mount, path->str, versions[i].file);
        if (cpus) {
            *folder =
                g_canonicalize_filename(path->str + strspn(path->str, "/"), versions[i].mount);
            return cpus;
        }
    }
    return NULL;
}

static void add_confinement(const Np__Confinement *given, const char *nodes, const char *cpus,
                            Np__Event event, Sequencer *out)
{
    g_autoptr(GArray) node_ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) cpu_ids = g_array_new(false, false, sizeof(uint32_t));
    id_list_parse(nodes, ID_SET_LIMIT - 1, node_ids);
    id_list_parse(cpus, ID_SET_LIMIT - 1, cpu_ids);
    Np__Confinement confinement = *given;
    confinement.n_nodes = node_ids->len;
    confinement.nodes = (uint32_t *)node_ids->data;
    confinement.n_cpus = cpu_ids->len;
    confinement.cpus = (uint32_t *)cpu_ids->data;
    event.what_case = NP__EVENT__WHAT_CONFINEMENT;
    event.confinement = &confinement;
    sequencer_add_event(out, &event);
}

void confinement_read(char **last, pid_t pid, int pidfd, uint64_t time_ns, Sequencer *out)
{
    pid_t tid = proc_memory_thread(pid);
    g_autoptr(GString) status = proc_read(pid, tid, "status", MAX_STATUS_BYTES);
    g_autofree char *folder = NULL;
    g_autofree char *cpus = read_cpuset(pid, tid, &folder);
    if (!status || !proc_is_running(pidfd))
        return;
    g_autofree char *nodes = line_after(status->str, "\nMems_allowed_list:");
    Np__Confinement confinement = NP__CONFINEMENT__INIT;
    confinement.locked_bytes = proc_bytes_after(status->str, "\nVmLck:");
    confinement.cpuset = folder ? folder : "";
    g_autofree char *state =
        g_strdup_printf("%s %s %" G_GUINT64_FORMAT " %s", nodes ? nodes : "", cpus ? cpus : "",
                        confinement.locked_bytes, confinement.cpuset);
    if (g_strcmp0(state, *last) == 0)
        return;
    g_free(*last);
    *last = g_steal_pointer(&state);
    Np__Event event = NP__EVENT__INIT;
    event.time_ns = time_ns;
    event.pid = event.tid = (uint32_t)pid;
    add_confinement(&confinement, nodes, cpus, event, out);
}
