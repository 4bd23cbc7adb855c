#include "cli/doctor/settings.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define START_SERVICE "Start the service:  sudo systemctl enable --now numaprofd"

enum { HIGHEST_DEFAULT_RATE_HZ = 4000 };

static char *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

static bool read_number(const char *folder, const char *name, long *number)
{
    g_autofree char *text = read_file(folder, name);
    *number = text ? strtol(text, NULL, 10) : 0;
    return text != NULL;
}

static char **find_paths(const Circumstances *circumstances, const char *pattern)
{
    g_autofree char *full = g_build_filename(circumstances->root, pattern, NULL);
    glob_t found = {0};
    char **paths = glob(full, 0, NULL, &found) == 0 ? g_strdupv(found.gl_pathv) : g_new0(char *, 1);
    globfree(&found);
    return paths;
}

static void check_rights(const Circumstances *circumstances, GPtrArray *checks)
{
    long level;
    if (!read_number(circumstances->root, "proc/sys/kernel/perf_event_paranoid", &level))
        checks_add(checks, "rights", CHECK_PROBLEM,
                   "this kernel has no perf events\nUse one built with CONFIG_PERF_EVENTS.");
    else if (circumstances->has_service || circumstances->is_root)
        checks_add(checks, "rights", CHECK_OK, "%s; kernel.perf_event_paranoid is %ld",
                   circumstances->has_service ? "those of the service" : "root", level);
    else if (level > 2)
        checks_add(checks, "rights", CHECK_PROBLEM,
                   "kernel.perf_event_paranoid is %ld, and 2 or less is needed\n" START_SERVICE
                   "\nor lower it:        sudo sysctl kernel.perf_event_paranoid=2",
                   level);
    else
        checks_add(checks, "rights", CHECK_OK,
                   "an ordinary user's; kernel.perf_event_paranoid is %ld", level);
}

static void check_sample_rate(const Circumstances *circumstances, GPtrArray *checks)
{
    long rate;
    if (!read_number(circumstances->root, "proc/sys/kernel/perf_event_max_sample_rate", &rate))
        return;
    if (rate >= HIGHEST_DEFAULT_RATE_HZ)
        checks_add(checks, "sample-rate", CHECK_OK, "up to %ld Hz", rate);
    else
        checks_add(checks, "sample-rate", CHECK_NOTE,
                   "up to %ld Hz only; the kernel lowers this when interrupts take long\n"
                   "Raise it:  sudo sysctl kernel.perf_event_max_sample_rate=20000",
                   rate);
}

static void check_btf(const Circumstances *circumstances, GPtrArray *checks)
{
    g_auto(GStrv) paths = find_paths(circumstances, "sys/kernel/btf/vmlinux");
    if (*paths)
        checks_add(checks, "btf", CHECK_OK, "the kernel describes its types");
    else
        checks_add(checks, "btf", CHECK_PROBLEM,
                   "/sys/kernel/btf/vmlinux is missing, so eBPF cannot see first touches\n"
                   "Use a kernel built with CONFIG_DEBUG_INFO_BTF, as distributions' are.");
}

static void check_transparent_huge_pages(const Circumstances *circumstances, GPtrArray *checks)
{
    g_autofree char *text =
        read_file(circumstances->root, "sys/kernel/mm/transparent_hugepage/enabled");
    const char *chosen = text ? strchr(text, '[') : NULL;
    g_autofree char *mode =
        chosen ? g_strndup(chosen + 1, strcspn(chosen + 1, "]")) : g_strdup("not in this kernel");
    if (g_str_equal(mode, "always") && circumstances->node_count > 1)
        checks_add(checks, "thp", CHECK_NOTE,
                   "always: one first touch places 2 MiB, whoever uses the rest\n"
                   "If threads share huge pages:  "
                   "echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled");
    else
        checks_add(checks, "thp", CHECK_OK, "%s", mode);
}

static void check_hugetlb(const Circumstances *circumstances, GPtrArray *checks)
{
    g_auto(GStrv) pools =
        find_paths(circumstances, "sys/devices/system/node/node*/hugepages/hugepages-*kB");
    g_autoptr(GString) text = g_string_new(NULL);
    bool exhausted = false;
    for (char **pool = pools; *pool; pool++) {
        long total, unused;
        if (!read_number(*pool, "nr_hugepages", &total) || total == 0)
            continue;
        read_number(*pool, "free_hugepages", &unused);
        long node = strtol(g_strrstr(*pool, "/node") + strlen("/node"), NULL, 10);
        long kilobytes = strtol(strrchr(*pool, '-') + 1, NULL, 10);
        g_string_append_printf(text, "%snode %ld has %ld pages of %ld MiB, %ld free",
                               text->len ? "; " : "", node, total, kilobytes / 1024, unused);
        exhausted |= unused == 0;
    }
    if (exhausted && circumstances->node_count > 1)
        checks_add(checks, "hugetlb", CHECK_NOTE,
                   "%s. A node without free pages gets remote ones\nEnlarge its pool through "
                   "/sys/devices/system/node/node*/hugepages/*/nr_hugepages.",
                   text->str);
    else
        checks_add(checks, "hugetlb", CHECK_OK, "%s", text->len ? text->str : "no pools");
}

static void check_balancing(const Circumstances *circumstances, GPtrArray *checks)
{
    long mode;
    read_number(circumstances->root, "proc/sys/kernel/numa_balancing", &mode);
    if (mode && circumstances->node_count > 1)
        checks_add(checks, "numa-balancing", CHECK_NOTE,
                   "on: the kernel moves pages as a program runs, so runs differ\n"
                   "To see the program's own placement:  sudo sysctl kernel.numa_balancing=0");
    else
        checks_add(checks, "numa-balancing", CHECK_OK, mode ? "on, with one node" : "off");
}

static void check_governor(const Circumstances *circumstances, GPtrArray *checks)
{
    g_auto(GStrv) policies = find_paths(circumstances, "sys/devices/system/cpu/cpufreq/policy*");
    bool any = false;
    for (char **policy = policies; *policy; policy++) {
        g_autofree char *governor = read_file(*policy, "scaling_governor");
        any |= governor != NULL;
        if (governor && !g_str_equal(governor, "performance")) {
            checks_add(checks, "governor", CHECK_NOTE,
                       "%s: the clock varies, and with it times and latencies in cycles\n"
                       "For steady figures:  sudo cpupower frequency-set -g performance",
                       governor);
            return;
        }
    }
    checks_add(checks, "governor", CHECK_OK,
               any ? "performance" : "none: the kernel does not set the frequency");
}

void settings_check(const Circumstances *circumstances, GPtrArray *checks)
{
    check_rights(circumstances, checks);
    check_sample_rate(circumstances, checks);
    check_btf(circumstances, checks);
    check_transparent_huge_pages(circumstances, checks);
    check_hugetlb(circumstances, checks);
    check_balancing(circumstances, checks);
    check_governor(circumstances, checks);
}
