/* Large data is used at random on small pages, so that most accesses also miss the TLB. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

/* A TLB holds a few thousand small pages. */
#define LEAST_BLOCK_BYTES (16 * 1024 * 1024)
#define LEAST_STEPS 15
#define LEAST_JUMP_SHARE 0.15

/* No sampler times page walks. A walk is taken to cost about as much as the access after it. */
#define WALK_SHARE 0.5

static const char *blind_spot(const Model *model)
{
    if (model->total.value[COUNTER_SAMPLES] < ENOUGH_SAMPLES)
        return "too few samples have a data address; record for longer, or with a higher -F";
    return model_lacks_page_history(model);
}

/* The size of a page is known from its first touch, so a later call would go unseen. */
static bool is_random_on_small_pages(const SiteUse *use)
{
    const ModelSite *site = use->site;
    bool can_be_huge = !site->is_shared && (site->kind == SITE_HEAP || site->kind == SITE_MAPPING ||
                                            site->kind == SITE_GLOBAL || site->kind == SITE_NAMED);
    return can_be_huge && !site->spot.has_page_size && use->toucher &&
           use->bytes >= LEAST_BLOCK_BYTES && site->steps >= LEAST_STEPS &&
           site->jumps >= site->steps * LEAST_JUMP_SHARE &&
           site->on_huge_pages.samples < use->weight.samples / 4;
}

/* The other rules claim the remote part. */
static double walk_cost(const SiteUse *use)
{
    return MAX(use->memory_cost - use->weight.remote_cost, 0) * WALK_SHARE;
}

static void advise_tunable(Finding *finding, const Model *model, const SiteGroup *group)
{
    const char *tunables = run_environment(model, "GLIBC_TUNABLES");
    if (site_group_at(group, 0)->site->kind != SITE_HEAP || run_other_allocator(model) ||
        (tunables && strstr(tunables, "glibc.malloc.hugetlb")))
        return;
    g_autofree char *others = tunables && *tunables ? g_shell_quote(tunables) : NULL;
    finding_add_run_action(finding, ACTION_HUGE_PAGES, NULL);
    finding_fix(finding, "From glibc 2.35 on, this asks for them for all that malloc gives out:");
    finding_fix_code(finding, "GLIBC_TUNABLES=%s%sglibc.malloc.hugetlb=1 COMMAND",
                     others ? others : "", others ? ":" : "");
}

static void advise(Finding *finding, const Model *model, const SiteGroup *group)
{
    const char *mode = model->machine->transparent_huge_pages;
    if (g_str_equal(mode, "never")) {
        finding_fix(finding, "Transparent huge pages are off on this machine. An administrator can "
                             "allow them for programs that ask; then record again:");
        finding_fix_code(finding, "echo madvise >/sys/kernel/mm/transparent_hugepage/enabled");
        return;
    }
    if (g_str_equal(mode, "always")) {
        finding_fix(finding,
                    "Transparent huge pages are on for all programs, and why these got none "
                    "is not known. Look for MADV_NOHUGEPAGE or PR_SET_THP_DISABLE in the "
                    "program, and for a rising thp_fault_fallback in /proc/vmstat, which "
                    "means that no free huge page was left.");
        return;
    }
    finding_add_action(finding, ACTION_HUGE_PAGES, NULL);
    finding_fix(finding, "Ask for huge pages.");
    g_autoptr(CallList) calls = call_list_new();
    for (size_t i = 0; i < group->uses->len; i++)
        call_list_add(calls, site_group_at(group, i)->site, "huge_pages", NULL);
    fix_with_calls(finding, calls);
    advise_tunable(finding, model, group);
    fix_with_plan(finding, model);
}

static void examine_run(Inquiry *inquiry)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    double cost = 0;
    for (size_t i = 0; i < inquiry->site_count; i++) {
        if (is_random_on_small_pages(&inquiry->sites[i])) {
            g_ptr_array_add(uses, &inquiry->sites[i]);
            cost += walk_cost(&inquiry->sites[i]);
        }
    }
    if (uses->len == 0 || cost < inquiry->total_cost * LEAST_COST_SHARE)
        return;
    g_autoptr(SiteGroup) group = site_group_new(g_steal_pointer(&uses));
    Finding *finding = finding_add(inquiry, cost, "Large data is used at random on small pages");
    finding->stake = STAKE_PAGE_WALKS;
    double steps = 0;
    double jumps = 0;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        finding_add_site(finding, use->site, walk_cost(use), NULL);
        steps += use->site->steps;
        jumps += use->site->jumps;
        finding_add_line(finding, "used", use->site->users.at[0].location->line);
    }
    g_autofree char *subject = finding_subject(finding);
    finding_evidence(
        finding,
        "%s of the cost is memory cost of %s (%s), on small pages. From one sample to the next, "
        "the address jumps further than a sweep could in %s of %s steps, so most "
        "accesses will miss the TLB. Page walks were not timed: half of the local "
        "cost is an estimate for them.",
        format_percent(group->weight.memory_cost / inquiry->total_cost).text, subject,
        format_bytes(group->bytes).text, format_count(jumps).text, format_count(steps).text);
    advise(finding, inquiry->model, group);
}

const Rule rule_needs_huge_pages = {
    .name = "needs-huge-pages",
    .needs_no_nodes = true,
    .blind_spot = blind_spot,
    .examine_run = examine_run,
};
