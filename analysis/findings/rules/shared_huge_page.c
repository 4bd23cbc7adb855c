/* The nodes use separate parts of the data, but a huge page holds parts of several. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

static const char *blind_spot(const Model *model)
{
    if (!model_lacks_page_history(model) ||
        g_str_equal(model->machine->transparent_huge_pages, "never"))
        return NULL;
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.at[i].huge_pages > 0)
            return NULL;
    }
    return "the size of pages that are older than the recording may be unknown";
}

/* One thread gets all of a huge page even in a parallel loop. But where serial code writes first,
 * small pages would all go to its node as well. */
static bool is_initialised_serially(const Model *model, const SiteUse *use)
{
    return site_was_touched_serially(use) && run_uses_openmp(model) &&
           !code_is_openmp_region(use->toucher->location);
}

static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    SharingKind sharing = use->sharing.kind;
    return (sharing == SHARING_CONTIGUOUS || sharing == SHARING_SCATTERED) &&
           use->site->on_shared_huge_pages.remote_cost > use->weight.remote_cost / 2 &&
           !is_initialised_serially(inquiry->model, use);
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    Finding *finding = finding_add_placement(inquiry, group, "Several nodes share a huge page");
    g_autoptr(CallList) calls = call_list_new();
    double shared = 0;
    double sampled = 0;
    bool needs_placing = false;
    for (size_t i = 0; i < group->uses->len; i++) {
        const SiteUse *use = site_group_at(group, i);
        shared += use->site->shared_huge_pages;
        sampled += use->site->huge_pages;
        if (site_has_small_blocks(use->site))
            continue;
        call_list_add(calls, use->site, "small_pages", NULL);
        if (use->sharing.kind == SHARING_CONTIGUOUS && site_was_touched_serially(use)) {
            call_list_add_placement(calls, inquiry->model, use);
            needs_placing = true;
        }
    }
    finding_evidence(finding,
                     "The nodes keep to their own small pages, but %s of the %s sampled huge "
                     "pages hold parts of several, and a page has one home.",
                     format_count(shared).text, format_count(sampled).text);
    g_autofree char *nodes = shares_node_list(&group->users);
    finding_add_action(finding, ACTION_SMALL_PAGES, NULL);
    if (needs_placing)
        finding_add_action(finding, ACTION_PARTITION, nodes);
    finding_fix(finding, "Use small pages, so that each thread's first write places only its own.");
    fix_with_calls(finding, calls);
    fix_with_plan(finding, inquiry->model);
}

const Rule rule_shared_huge_page = {
    .name = "shared-huge-page",
    .blind_spot = blind_spot,
    .cause_of = cause_of,
    .report = report,
};
