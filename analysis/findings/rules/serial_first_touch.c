/* One thread placed data that threads on several nodes use. */
#include "analysis/findings/rule.h"

static const char *blind_spot(const Model *model)
{
    return model_lacks_page_history(model)
               ? "pages were first touched before the recording, or unseen; use numaprof record"
               : NULL;
}

static bool explain_site(Inquiry *inquiry, const SiteUse *use)
{
    if (use->sharing == SHARING_ONE_NODE || !use->toucher || use->toucher_thread_share < 0.8)
        return false;
    Finding *finding =
        finding_add_placement(inquiry, use, "One thread first touches data that several nodes use");
    finding_fix_parallel_touch(finding, use);
    if (use->sharing == SHARING_UNKNOWN) {
        g_autofree char *nodes = shares_node_list(&use->users);
        finding_add_action(finding, ACTION_INTERLEAVE, nodes);
        finding_fix(finding, "The samples are too few to tell whether each thread keeps to its own "
                             "part. If they all use all of it, spread the pages instead:");
        finding_fix_code(finding, "numactl --interleave=%s COMMAND", nodes);
    }
    return true;
}

const Rule rule_serial_first_touch = {"serial-first-touch", blind_spot, explain_site};
