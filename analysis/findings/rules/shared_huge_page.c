/* The nodes use separate parts of the data, but a huge page holds parts of several. */
#include "analysis/findings/rule.h"
#include "base/format.h"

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

static bool explain_site(Inquiry *inquiry, const SiteUse *use)
{
    const ModelSite *site = use->site;
    if (use->sharing != SHARING_PARTITIONED ||
        site->on_shared_huge_pages.remote_cost < use->weight.remote_cost / 2)
        return false;
    Finding *finding = finding_add_placement(inquiry, use, "Several nodes share a huge page");
    finding_add_action(finding, ACTION_SMALL_PAGES, NULL);
    finding_evidence(finding,
                     "The nodes keep to their own small pages, but %s of its %s sampled huge "
                     "pages hold parts of several, and a page has one home.",
                     format_count(site->shared_huge_pages).text,
                     format_count(site->huge_pages).text);
    finding_fix(finding, "Give each thread whole huge pages: pieces that are multiples of 2 MiB, "
                         "aligned to 2 MiB. Or ask for small pages, before the first write:");
    finding_fix_code(finding, "madvise(p, bytes, MADV_NOHUGEPAGE);");
    if (use->toucher && use->toucher_thread_share >= 0.8)
        finding_fix(finding, "Either way, each thread must be the first to write its own part.");
    return true;
}

const Rule rule_shared_huge_page = {"shared-huge-page", blind_spot, explain_site};
