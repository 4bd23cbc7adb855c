/* A memory policy puts pages where their users are not. */
#include <stdlib.h>

#include "analysis/findings/rule.h"
#include "base/format.h"

static const char *blind_spot(const Model *model)
{
    return model->coverage.policy == NP__COVERAGE__QUALITY__NONE
               ? "the profile does not tell the memory policies"
               : NULL;
}

/* The share of the use that comes from the nodes in a list such as "0-1,4". */
static double share_from(const NodeShares *users, const char *list)
{
    double share = 0;
    for (char *rest = (char *)list; rest && g_ascii_isdigit(*rest); rest += *rest == ',') {
        unsigned long node = strtoul(rest, &rest, 10);
        unsigned long last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : node;
        for (; node <= last && node < ADVICE_MAX_NODES; node++)
            share += users->share[node];
    }
    return share;
}

static bool contradicts(const ModelPolicy *policy, const SiteUse *use)
{
    switch (policy->mode) {
    case NP__POLICY__MODE__INTERLEAVE:
    case NP__POLICY__MODE__WEIGHTED_INTERLEAVE:
        return use->sharing == SHARING_ONE_NODE || use->sharing == SHARING_PARTITIONED;
    case NP__POLICY__MODE__BIND:
    case NP__POLICY__MODE__PREFERRED:
    case NP__POLICY__MODE__PREFERRED_MANY:
        /* Within its nodes, such a policy leaves the choice to the first touch. */
        return use->sharing != SHARING_EVERYWHERE && share_from(&use->users, policy->nodes) < 0.9;
    default:
        return false;
    }
}

static void add_fix(Finding *finding, const ModelPolicy *policy, const SiteUse *use)
{
    if (policy->is_range && use->sharing == SHARING_ONE_NODE) {
        finding_add_action(finding, ACTION_BIND, short_text("%u", use->users.top).text);
        finding_fix(finding, "Change the mbind or numa_alloc call to name its users' node:");
        finding_fix_code(finding, "p = numa_alloc_onnode(bytes, %u);", use->users.top);
        return;
    }
    if (policy->is_range) {
        finding_add_action(finding, ACTION_DROP_POLICY, NULL);
        finding_fix(finding, "Remove the mbind, or allocate with numa_alloc_local.");
    } else {
        finding_add_run_action(finding, ACTION_DROP_POLICY, NULL);
        finding_fix(finding, "Remove the call of set_mempolicy or, if the policy comes from how "
                             "the program is started, start it this way:");
        finding_fix_code(finding, "numactl --localalloc COMMAND");
    }
    finding_fix(finding, "Each page then goes to the node of the thread that first writes it.");
    if (use->sharing != SHARING_ONE_NODE && use->toucher && use->toucher_thread_share >= 0.8)
        finding_fix_parallel_touch(finding, use);
}

static bool explain_site(Inquiry *inquiry, const SiteUse *use)
{
    for (size_t i = 0; i < use->site->policies.count; i++) {
        const SitePolicy *under = &use->site->policies.at[i];
        if (under->weight.remote_cost < use->weight.remote_cost / 2 ||
            !contradicts(&under->policy, use))
            continue;
        Finding *finding =
            finding_add_placement(inquiry, use, "A memory policy contradicts how the data is used");
        finding_evidence(finding, "The %s policy \"%s %s\" placed them.",
                         under->policy.is_range ? "range's" : "thread's", under->policy.mode_name,
                         under->policy.nodes);
        add_fix(finding, &under->policy, use);
        return true;
    }
    return false;
}

const Rule rule_contradicting_policy = {"contradicting-policy", blind_spot, explain_site};
