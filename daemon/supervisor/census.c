#include "daemon/supervisor/census.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"

#define STEP_NS (5 * NS_PER_MS)
#define LEAST_REST_NS NS_PER_S
#define REST_PER_WORK 50

/* Listeners hear only of processes that are new or have changed. Now and then they hear of all,
 * since one that was turned down may be welcome by now. */
#define PASSES_BETWEEN_FULL_ONES 32

/* What decides whose target a process is. */
typedef struct {
    ino_t inode; /* of its folder, which a new process with the same pid does not have */
    uid_t uid;
    gid_t gid;
    guint cgroup_hash;
    uint64_t pass; /* the last that saw it */
} Sighting;

struct Census {
    GPtrArray *listeners;
    GHashTable *sightings; /* by pid */
    DIR *proc;             /* NULL between passes */
    uint64_t pass;
    uint64_t work_ns; /* in this pass */
    uint64_t next_pass_ns;
    bool has_newcomers; /* listeners for which this is the first pass */
};

Census *census_new(void)
{
    Census *census = g_new0(Census, 1);
    census->listeners = g_ptr_array_new();
    census->sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return census;
}

void census_listen(Census *census, CensusListener *listener)
{
    if (census->listeners->len == 0)
        census->next_pass_ns = MAX(census->next_pass_ns, clock_now_ns() + LEAST_REST_NS);
    listener->first_pass = census->pass + 1;
    g_ptr_array_add(census->listeners, listener);
}

void census_unlisten(Census *census, CensusListener *listener)
{
    if (!g_ptr_array_remove_fast(census->listeners, listener) || census->listeners->len > 0)
        return;
    g_clear_pointer(&census->proc, closedir);
    g_hash_table_remove_all(census->sightings);
}

static bool may_have(const CensusListener *listener, const Sighting *process)
{
    const Peer *peer = listener->peer;
    return (listener->targets->cgroup && peer->trusted) ||
           (process->uid == peer->uid && process->gid == peer->gid);
}

static bool needs_cgroup(const Census *census, const Sighting *process)
{
    for (guint i = 0; i < census->listeners->len; i++) {
        const CensusListener *listener = census->listeners->pdata[i];
        if (listener->targets->cgroup && may_have(listener, process))
            return true;
    }
    return false;
}

/* Returns whether that is news. */
static bool remember(Census *census, pid_t pid, const Sighting *now)
{
    Sighting *before = g_hash_table_lookup(census->sightings, GINT_TO_POINTER(pid));
    if (!before) {
        g_hash_table_insert(census->sightings, GINT_TO_POINTER(pid), g_memdup2(now, sizeof *now));
        return true;
    }
    bool has_changed = before->inode != now->inode || before->uid != now->uid ||
                       before->gid != now->gid || before->cgroup_hash != now->cgroup_hash;
    *before = *now;
    return has_changed;
}

static void visit(Census *census, pid_t pid, ino_t inode)
{
    char path[32];
    snprintf(path, sizeof path, "%d/status", pid);
    struct stat file;
    if (fstatat(dirfd(census->proc), path, &file, 0) != 0)
        return;
    Sighting now = {inode, file.st_uid, file.st_gid, .pass = census->pass};
    g_autofree char *cgroups = needs_cgroup(census, &now) ? targets_read_cgroups(pid) : NULL;
    now.cgroup_hash = cgroups ? g_str_hash(cgroups) : 0;
    bool is_for_all = remember(census, pid, &now) || census->pass % PASSES_BETWEEN_FULL_ONES == 0;
    for (guint i = 0; (is_for_all || census->has_newcomers) && i < census->listeners->len; i++) {
        const CensusListener *listener = census->listeners->pdata[i];
        const char *cgroup = listener->targets->cgroup;
        if ((is_for_all || listener->first_pass == census->pass) && may_have(listener, &now) &&
            (!cgroup || (cgroups && targets_cgroup_matches(cgroups, cgroup))))
            listener->found(listener->context, pid);
    }
}

static bool begin_pass(Census *census)
{
    if (!(census->proc = opendir("/proc")))
        return false;
    census->pass++;
    census->work_ns = 0;
    census->has_newcomers = false;
    for (guint i = 0; i < census->listeners->len; i++) {
        const CensusListener *listener = census->listeners->pdata[i];
        census->has_newcomers |= listener->first_pass == census->pass;
    }
    return true;
}

static gboolean is_gone(void *pid G_GNUC_UNUSED, void *sighting, void *census)
{
    return ((const Sighting *)sighting)->pass != ((const Census *)census)->pass;
}

bool census_step(Census *census, uint64_t now_ns)
{
    if (!census->proc &&
        (census->listeners->len == 0 || now_ns < census->next_pass_ns || !begin_pass(census)))
        return false;
    uint64_t began_ns = clock_now_ns();
    uint64_t began_cpu_ns = clock_thread_cpu_ns();
    const struct dirent *entry;
    while ((entry = readdir(census->proc))) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            visit(census, pid, entry->d_ino);
        if (clock_now_ns() - began_ns >= STEP_NS)
            break;
    }
    census->work_ns += clock_thread_cpu_ns() - began_cpu_ns;
    if (entry)
        return true;
    g_clear_pointer(&census->proc, closedir);
    g_hash_table_foreach_remove(census->sightings, is_gone, census);
    census->next_pass_ns = now_ns + MAX(LEAST_REST_NS, REST_PER_WORK * census->work_ns);
    return false;
}

void census_free(Census *census)
{
    if (!census)
        return;
    g_clear_pointer(&census->proc, closedir);
    g_ptr_array_unref(census->listeners);
    g_hash_table_unref(census->sightings);
    g_free(census);
}
