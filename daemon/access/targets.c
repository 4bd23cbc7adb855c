#include "daemon/access/targets.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "daemon/access/proc_status.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The path is never opened. It only chooses among processes that the client may profile anyway. */
static bool name_cgroup(Targets *targets, const char *path, GError **error)
{
    if (!g_str_has_prefix(path, CGROUP_ROOT "/") && strcmp(path, CGROUP_ROOT) != 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "that is no cgroup: it must be a directory below " CGROUP_ROOT);
    targets->cgroup = g_strdup(path + strlen(CGROUP_ROOT));
    return true;
}

bool targets_init(Targets *targets, const Np__Start *start, GError **error)
{
    *targets = (Targets){.kind = start->target, .most = SIZE_MAX};
    switch (start->target) {
    case NP__START__TARGET__PROCESS:
    case NP__START__TARGET__TREE:
    case NP__START__TARGET__COMMAND:
        if (start->pid == 0 || start->pid > INT_MAX)
            return error_set(error, ERROR_NOT_FOUND, "there is no process %u", start->pid);
        targets->pid = (pid_t)start->pid;
        return true;
    case NP__START__TARGET__CGROUP:
        return name_cgroup(targets, start->cgroup, error);
    case NP__START__TARGET__OWN:
        return true;
    default:
        return error_set(error, ERROR_UNSUPPORTED, "this numaprofd knows no target of kind %d",
                         start->target);
    }
}

bool targets_are_open_ended(const Targets *targets)
{
    return targets->kind == NP__START__TARGET__CGROUP || targets->kind == NP__START__TARGET__OWN;
}

static bool is_at_or_below(const char *path, const char *top)
{
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

bool targets_cgroup_matches(const char *listing, const char *cgroup)
{
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_auto(GStrv) fields = g_strsplit(lines[i], ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        /* Version 1 has a directory for each hierarchy, and beside them version 2 is "unified". */
        const char *hierarchy = fields[1] + (g_str_has_prefix(fields[1], "name=") ? 5 : 0);
        g_autofree char *mounted =
            g_strconcat("/", *hierarchy ? hierarchy : "unified", fields[2], NULL);
        if (is_at_or_below(mounted, cgroup) || (!*hierarchy && is_at_or_below(fields[2], cgroup)))
            return true;
    }
    return false;
}

char *targets_read_cgroups(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
    char *listing;
    return g_file_get_contents(path, &listing, NULL, NULL) ? listing : NULL;
}

static bool is_in_cgroup(pid_t pid, const char *cgroup)
{
    g_autofree char *listing = targets_read_cgroups(pid);
    return listing && targets_cgroup_matches(listing, cgroup);
}

static AccessDecision check(const Peer *peer, pid_t pid)
{
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    return directory < 0 ? ACCESS_GONE : access_check(peer, directory, NULL);
}

static GArray *list_processes(void)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 0)
            g_array_append_val(pids, pid);
    }
    return pids;
}

/* False for the profiler's own processes too: to sample them would make more samples. */
static bool read_candidate(const Peer *peer, pid_t pid, ProcStatus *status)
{
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    return pid != getpid() && pid != peer->pid && proc_status_read(directory, status) &&
           status->parent != getpid();
}

bool targets_include(const Targets *targets, const Peer *peer, pid_t pid)
{
    bool any_user = targets->cgroup && peer->trusted;
    ProcStatus status;
    return (any_user || access_looks_unchanged(peer, pid)) &&
           (!targets->cgroup || is_in_cgroup(pid, targets->cgroup)) &&
           read_candidate(peer, pid, &status) && (any_user || status.uids[0] == peer->uid);
}

static void add_members(GArray *found, const Targets *targets, const Peer *peer)
{
    g_autoptr(GArray) all = list_processes();
    for (guint i = 0; i < all->len && found->len <= targets->most; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        if (targets_include(targets, peer, pid) && check(peer, pid) == ACCESS_GRANTED)
            g_array_append_val(found, pid);
    }
}

static void add_descendants(GArray *found, const Peer *peer, unsigned *refused)
{
    g_autoptr(GHashTable) children =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) all = list_processes();
    pid_t root = g_array_index(found, pid_t, 0);
    for (guint i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        ProcStatus status;
        if (pid == root || !read_candidate(peer, pid, &status))
            continue;
        GArray *siblings = g_hash_table_lookup(children, GINT_TO_POINTER(status.parent));
        if (!siblings) {
            siblings = g_array_new(false, false, sizeof(pid_t));
            g_hash_table_insert(children, GINT_TO_POINTER(status.parent), siblings);
        }
        g_array_append_val(siblings, pid);
    }

    for (guint next = 0; next < found->len; next++) {
        pid_t parent = g_array_index(found, pid_t, next);
        const GArray *siblings = g_hash_table_lookup(children, GINT_TO_POINTER(parent));
        for (guint i = 0; siblings && i < siblings->len; i++) {
            pid_t pid = g_array_index(siblings, pid_t, i);
            AccessDecision access = check(peer, pid);
            if (access == ACCESS_GRANTED)
                g_array_append_val(found, pid);
            *refused += access == ACCESS_DENIED;
        }
    }
}

static bool check_named_process(const Peer *peer, pid_t pid, GError **error)
{
    g_auto(OwnedFd) directory = proc_directory_open(pid);
    if (directory < 0 && errno == ENOENT)
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d", pid);
    if (directory < 0)
        return error_set_errno(error, errno, "cannot look at process %d", pid);
    if (access_check(peer, directory, error) != ACCESS_GRANTED) {
        g_prefix_error(error, "cannot profile process %d: ", pid);
        return false;
    }
    ProcStatus status;
    if (proc_status_read(directory, &status) && status.tgid != pid)
        return error_set(error, ERROR_NOT_FOUND,
                         "%d is a thread of process %d.\n  Profile the process: numaprof attach %d",
                         pid, status.tgid, status.tgid);
    return true;
}

GArray *targets_find(const Targets *targets, const Peer *peer, unsigned *refused, GError **error)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(pid_t));
    *refused = 0;
    if (targets_are_open_ended(targets)) {
        add_members(found, targets, peer);
    } else {
        if (!check_named_process(peer, targets->pid, error))
            return NULL;
        g_array_append_val(found, targets->pid);
        if (targets->kind == NP__START__TARGET__TREE)
            add_descendants(found, peer, refused);
    }
    if (found->len == 0 && targets->cgroup) {
        error_set(error, ERROR_NOT_FOUND, "that cgroup holds no process that you may profile");
        return NULL;
    }
    return g_steal_pointer(&found);
}

void targets_clear(Targets *targets)
{
    g_clear_pointer(&targets->cgroup, g_free);
}
