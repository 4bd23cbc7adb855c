/* Pages live away from their users. It needs no history, so it also serves a late attach. */
#include "analysis/findings/rule.h"
#include "base/format.h"

/* Then the threads left the pages, and the rule on unpinned threads has the fix. */
static bool users_wander(const SiteUse *use)
{
    double wandering = 0;
    for (size_t i = 0; i < use->site->threads.count; i++) {
        const SiteThread *user = &use->site->threads.at[i];
        Binding binding = user->thread->binding;
        if (user->thread->node_changes && (binding == BINDING_FREE || binding == BINDING_SOCKET))
            wandering += user->weight.remote_cost;
    }
    return wandering > use->weight.remote_cost / 2;
}

static void fix_for_one_node(Finding *finding, const Model *model, const SiteUse *use)
{
    unsigned node = use->users.top;
    finding_add_action(finding, ACTION_BIND, short_text("%u", node).text);
    finding_fix(finding,
                "Make the first write from a thread that already runs on node %u, or allocate it "
                "there with libnuma:",
                node);
    finding_fix_code(finding, "p = numa_alloc_onnode(bytes, %u);", node);
    finding_fix(finding,
                "If all of the program runs on node %u, this does it without a change:", node);
    finding_fix_code(finding, "numactl --cpunodebind=%u --preferred=%u COMMAND", node, node);
    if (model->run->mode == NP__RUN__MODE__ATTACH && model->run->pid && use->homes.top != node) {
        finding_fix(finding, "or, for the process that is running now:");
        finding_fix_code(finding, "migratepages %u %u %u", model->run->pid, use->homes.top, node);
    }
}

static bool explain_site(Inquiry *inquiry, const SiteUse *use)
{
    if (use->sharing == SHARING_EVERYWHERE || users_wander(use))
        return false;
    /* Evenly spread pages may be the best there is for data that all nodes turn out to use. */
    if (use->sharing == SHARING_UNKNOWN && use->homes.count >= use->users.count)
        return false;
    Finding *finding =
        finding_add_placement(inquiry, use, "Pages live away from the threads that use them");
    if (!use->toucher)
        finding_evidence(finding, "Who first touched it is unknown.");
    if (use->sharing == SHARING_ONE_NODE)
        fix_for_one_node(finding, inquiry->model, use);
    else
        finding_fix_parallel_touch(finding, use);
    return true;
}

const Rule rule_misplaced_pages = {"misplaced-pages", NULL, explain_site};
