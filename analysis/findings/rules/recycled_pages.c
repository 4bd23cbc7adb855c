/* The allocator gave a block the pages of a freed one, so its own first writes placed nothing. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"

/* The heap site for which the same thread touched most pages at the same instruction. */
static const ModelSite *earlier_owner(const Model *model, const SiteUse *use)
{
    const ModelSite *owner = NULL;
    double most = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *other = &model->sites.at[i];
        if (other == use->site || other->kind != SITE_HEAP || other->is_pool)
            continue;
        for (size_t t = 0; t < other->touchers.count; t++) {
            const SiteToucher *toucher = &other->touchers.at[t];
            if (toucher->location == use->toucher->location &&
                toucher->thread == use->toucher->thread && toucher->bytes > most) {
                most = toucher->bytes;
                owner = other;
            }
        }
    }
    return owner;
}

static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    bool is_recycled = use->site->kind == SITE_HEAP && !site_has_small_blocks(use->site) &&
                       use->has_inherited_pages && use->toucher &&
                       earlier_owner(inquiry->model, use);
    bool may_be_right =
        !sharing_is_separable(&use->sharing) && use->homes.count >= use->users.count;
    return is_recycled && !may_be_right ? placement_class(use) : 0;
}

/* Fresh pages for blocks that come and go would trade remote accesses for page faults. */
static void advise_fresh_pages(Finding *finding, const Model *model, const SiteGroup *group)
{
    if (site_is_short_lived(site_group_at(group, 0)->site) || run_other_allocator(model) ||
        run_environment(model, "MALLOC_MMAP_THRESHOLD_") ||
        run_environment(model, "MALLOC_MMAP_MAX_"))
        return;
    finding_add_run_action(finding, ACTION_FRESH_PAGES, NULL);
    finding_fix(finding,
                "If its users make the first writes, fresh pages would do. This has malloc "
                "map them for each large block, unless the program calls mallopt:");
    finding_fix_code(finding, "MALLOC_MMAP_THRESHOLD_=131072 COMMAND");
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    Finding *finding =
        finding_add_placement(inquiry, group, "Data gets recycled pages, which other data placed");
    const SiteUse *costliest = site_group_at(group, 0);
    finding_evidence(finding,
                     "%s got pages that the allocator recycled from %s. They stayed where they "
                     "were, whoever wrote to them next.",
                     costliest->site->label, earlier_owner(inquiry->model, costliest)->label);
    fix_placement(finding, inquiry->model, group);
    advise_fresh_pages(finding, inquiry->model, group);
}

const Rule rule_recycled_pages = {
    .name = "recycled-pages",
    .blind_spot = model_lacks_page_history,
    .cause_of = cause_of,
    .report = report,
};
