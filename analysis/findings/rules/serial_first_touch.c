/* One thread placed data that threads on several nodes use. */
#include "analysis/findings/fix.h"

static unsigned cause_of(const Inquiry *inquiry G_GNUC_UNUSED, const SiteUse *use)
{
    bool has_one_home =
        use->homes.count < MAX(use->users.count, 2) || use->site->profiles.count > 1;
    return use->sharing.kind != SHARING_ONE_NODE && site_was_touched_serially(use) && has_one_home
               ? placement_class(use)
               : 0;
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    bool is_small = site_has_small_blocks(site_group_at(group, 0)->site);
    Finding *finding = finding_add_placement(
        inquiry, group,
        is_small ? "One thread allocates many small blocks that several nodes use"
                 : "One thread first touches data that several nodes use");
    if (is_small)
        finding_evidence(finding,
                         "The allocator writes a header beside each block, so the loop that "
                         "allocates them places their pages, whoever fills them.");
    fix_placement(finding, inquiry->model, group);
}

const Rule rule_serial_first_touch = {
    .name = "serial-first-touch",
    .blind_spot = model_lacks_page_history,
    .cause_of = cause_of,
    .report = report,
};
