#include "cli/placing/planned_run.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/format.h"
#include "base/owned_fd.h"
#include "cli/placing/host_nodes.h"
#include "cli/placing/site_finder.h"
#include "cli/recording/agent/preload.h"
#include "cli/recording/agent/shared_file.h"
#include "cli/recording/install_paths.h"

/* glibc's malloc takes all blocks from its heap, and never shrinks that. */
#define KEEP_FREED_TUNABLES "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x7fffffffffffffff"
#define HUGE_PAGES_TUNABLE "glibc.malloc.hugetlb=1"

struct PlannedRun {
    const PlacementPlan *plan;
    OwnedFd fd;
    PlanTable *table;
    bool is_missing[PLAN_MAX_ENTRIES];
};

static bool add_spans(PlanTable *table, const GArray *spans, uint32_t entry, GError **error)
{
    if (spans->len > PLAN_MAX_SPANS - table->span_count)
        return error_set(error, ERROR_LIMIT,
                         "the plan's sites have over %d pieces of code.\n"
                         "  Remove the entries for lines that are inlined everywhere.",
                         PLAN_MAX_SPANS);
    for (guint i = 0; i < spans->len; i++) {
        PlanSpan *span = &table->spans[table->span_count++];
        *span = g_array_index(spans, PlanSpan, i);
        span->entry = entry;
        for (uint64_t at = span->start;
             table->entries[entry].target == TARGET_CODE && at < span->end + PLAN_FILTER_BYTES;
             at += PLAN_FILTER_BYTES)
            table->near_code_span[plan_filter_slot(at)] = true;
    }
    return true;
}

static bool add_entry(PlannedRun *run, SiteFinder *finder, uint32_t index, GError **error)
{
    const PlanEntry *entry = plan_entry(run->plan, index);
    PlanTableEntry *row = &run->table->entries[run->table->entry_count++];
    row->action = entry->action;
    row->target = entry->site.kind;
    row->parts = entry->parts;
    if (row->target == TARGET_PROCESS)
        return true;
    if (row->target == TARGET_SCRIPT) {
        g_strlcpy(row->script, entry->site.name, sizeof row->script);
        row->script_line = site_finder_script_line(finder, &entry->site);
        run->is_missing[index] = row->script_line == 0;
        return true;
    }
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(PlanSpan));
    site_finder_spans(finder, &entry->site, spans);
    run->is_missing[index] = spans->len == 0;
    return add_spans(run->table, spans, index, error);
}

static bool fill_table(PlannedRun *run, char *const *command, GError **error)
{
    PlanTable *table = run->table;
    table->magic = PLAN_MAGIC;
    table->huge_page_bytes = host_huge_page_bytes();
    table->node_count = host_cpu_nodes(table->nodes);
    g_autoptr(SiteFinder) finder = site_finder_new(run->plan, command);
    for (; table->binary_count < site_finder_binary_count(finder); table->binary_count++) {
        const Binary *binary = site_finder_binary(finder, table->binary_count);
        table->binaries[table->binary_count] =
            (PlanBinary){binary->file_bytes, binary->modified_unix_ns};
    }
    for (uint32_t i = 0; i < run->plan->entries->len; i++)
        if (!add_entry(run, finder, i, error))
            return false;
    return true;
}

PlannedRun *planned_run_new(const PlacementPlan *plan, char *const *command, GError **error)
{
    g_autoptr(PlannedRun) run = g_new0(PlannedRun, 1);
    run->plan = plan;
    run->fd = shared_file_create("numaprof-plan", sizeof(PlanTable));
    void *table =
        run->fd < 0 ? MAP_FAILED
                    : mmap(NULL, sizeof(PlanTable), PROT_READ | PROT_WRITE, MAP_SHARED, run->fd, 0);
    if (table == MAP_FAILED) {
        error_set_errno(error, errno, "cannot create the plan's shared memory");
        return NULL;
    }
    run->table = table;
    return fill_table(run, command, error) ? g_steal_pointer(&run) : NULL;
}

static bool needs_agent(const PlannedRun *run)
{
    for (guint i = 0; i < run->plan->entries->len; i++)
        if (plan_entry(run->plan, i)->action != PLAN_KEEP_FREED && !run->is_missing[i])
            return true;
    return false;
}

bool planned_run_add_to(const PlannedRun *run, char ***environment, GError **error)
{
    /* Of two values of a tunable the later holds, so the user's own come last. */
    g_autoptr(GString) tunables = g_string_new(NULL);
    for (guint i = 0; i < run->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(run->plan, i);
        if (entry->action == PLAN_KEEP_FREED)
            phrase_add(tunables, ":", KEEP_FREED_TUNABLES);
        if (entry->action == PLAN_HUGE_PAGES && entry->site.kind == TARGET_PROCESS)
            phrase_add(tunables, ":", HUGE_PAGES_TUNABLE);
    }
    const char *own = g_environ_getenv(*environment, "GLIBC_TUNABLES");
    if (own && *own)
        phrase_add(tunables, ":", "%s", own);
    if (tunables->len)
        *environment = g_environ_setenv(*environment, "GLIBC_TUNABLES", tunables->str, TRUE);
    if (!needs_agent(run))
        return true;
    g_autofree char *locator = shared_file_locator(run->fd);
    *environment = g_environ_setenv(*environment, PLAN_VARIABLE, locator, TRUE);
    g_autofree char *library = install_find_agent(error);
    g_autofree char *entry = library ? preload_entry_for(library, error) : NULL;
    if (entry)
        *environment = preload_environment(entry, *environment);
    return entry != NULL;
}

static void add_problem(GString *text, const PlanEntry *entry, const char *problem)
{
    g_autofree char *name = plan_entry_describe(entry);
    g_string_append_printf(text, "\n  %s%s%s", name, *problem ? ": " : "", problem);
}

char *planned_run_missing_sites(const PlannedRun *run)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < run->plan->entries->len; i++)
        if (run->is_missing[i])
            add_problem(list, plan_entry(run->plan, i), "");
    if (!list->len)
        return NULL;
    return g_strdup_printf("these entries of the plan matched nothing in the command's code:%s\n"
                           "  Build with -g, name the program on a 'binary' line, or make a new "
                           "plan. The command runs without them.",
                           list->str);
}

static const char *explain_refusal(PlanAction action, int cause)
{
    if (cause == EPERM || cause == ENOSYS)
        return "a container's seccomp filter may forbid it: add the capability SYS_NICE";
    if (cause != EINVAL)
        return "its memory may be in the wrong place";
    if (action == PLAN_HUGE_PAGES || action == PLAN_SMALL_PAGES)
        return "this kernel may lack transparent huge pages";
    return "one of its nodes does not exist here, or is outside this job's cpuset";
}

/* For g_free(); NULL where the entry has done its work. */
static char *problem_of(const PlanEntry *entry, const PlanOutcome *outcome)
{
    int cause = outcome->refusal;
    uint64_t skipped = outcome->skipped;
    if (cause)
        return g_strdup_printf("the kernel refused it (%s); %s", g_strerror(cause),
                               explain_refusal(entry->action, cause));
    if (entry->action == PLAN_HUGE_PAGES && !host_has_huge_pages())
        return g_strdup("transparent huge pages are off on this machine");
    if (skipped && entry->action == PLAN_PIN_THREADS)
        return g_strdup("several ranks share all nodes; have the launcher bind them");
    if (skipped)
        return g_strdup_printf("%s of its %s blocks were left alone, to keep the cost low",
                               format_count((double)skipped).text,
                               format_count((double)(skipped + outcome->done)).text);
    if (outcome->done || entry->site.kind == TARGET_PROCESS)
        return NULL;
    uint64_t least =
        plan_action_picks_nodes(entry->action) ? PLAN_LEAST_BLOCK_BYTES : host_huge_page_bytes();
    return g_strdup_printf("matched nothing: no block of %s or more was allocated there",
                           format_bytes((double)least).text);
}

char *planned_run_outcome(const PlannedRun *run)
{
    if (!needs_agent(run))
        return NULL;
    if (run->table->processes == 0)
        return g_strdup("the plan's library did not load into the command, so only its settings "
                        "for malloc applied.\n  That is so for a static or setuid program.");
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < run->plan->entries->len; i++) {
        const PlanEntry *entry = plan_entry(run->plan, i);
        g_autofree char *problem =
            run->is_missing[i] ? NULL : problem_of(entry, &run->table->entries[i].outcome);
        if (problem)
            add_problem(list, entry, problem);
    }
    return list->len ? g_strconcat("not all of the plan took effect:", list->str, NULL) : NULL;
}

void planned_run_free(PlannedRun *run)
{
    if (!run)
        return;
    if (run->table)
        munmap(run->table, sizeof(PlanTable));
    owned_fd_close(&run->fd);
    g_free(run);
}
