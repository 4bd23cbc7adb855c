/* A memory policy puts pages where their users are not. */
#include "analysis/findings/fix.h"
#include "analysis/findings/run_setup.h"
#include "base/id_list.h"

static const char *blind_spot(const Model *model)
{
    return model->coverage.policy == NP__COVERAGE__QUALITY__NONE
               ? "the profile does not tell the memory policies"
               : NULL;
}

/* The share of the use that comes from the nodes in a list such as "0-1,4", or from the CPUs that
 * HBM in the list is local to. */
static double share_from(const Model *model, const NodeShares *users, const char *list)
{
    IdSet listed;
    id_set_parse(list, &listed);
    double share = 0;
    for (size_t user = 0; user < ADVICE_MAX_NODES; user++) {
        bool is_near = false;
        for (size_t i = 0; users->share[user] > 0 && i < model->topology->n_nodes; i++) {
            uint32_t node = model->topology->nodes[i]->id;
            Place place = model_place(model, (uint32_t)user, node);
            is_near |=
                id_set_has(&listed, node) && (place == PLACE_LOCAL || place == PLACE_HBM_LOCAL);
        }
        share += is_near ? users->share[user] : 0;
    }
    return share;
}

static bool contradicts(const Model *model, const ModelPolicy *policy, const SiteUse *use)
{
    switch (policy->mode) {
    case NP__POLICY__MODE__INTERLEAVE:
    case NP__POLICY__MODE__WEIGHTED_INTERLEAVE:
        return sharing_is_separable(&use->sharing);
    case NP__POLICY__MODE__BIND:
    case NP__POLICY__MODE__PREFERRED:
    case NP__POLICY__MODE__PREFERRED_MANY:
        /* Within its nodes, such a policy leaves the choice to the first touch. */
        return use->sharing.kind != SHARING_EVERYWHERE &&
               share_from(model, &use->users, policy->nodes) < 0.9;
    default:
        return false;
    }
}

static const ModelPolicy *guilty_policy(const Model *model, const SiteUse *use)
{
    for (size_t i = 0; i < use->site->policies.count; i++) {
        const SitePolicy *under = &use->site->policies.at[i];
        if (under->weight.remote_cost >= use->weight.remote_cost / 2 &&
            under->weight.samples >= use->weight.samples * 0.8 &&
            contradicts(model, &under->policy, use))
            return &under->policy;
    }
    return NULL;
}

/* A thread's policy is one cause for all that it placed. */
static unsigned cause_of(const Inquiry *inquiry, const SiteUse *use)
{
    const ModelPolicy *policy = guilty_policy(inquiry->model, use);
    if (!policy)
        return 0;
    return (policy->is_range ? placement_class(use) : 0) << 8 | policy->mode;
}

static void drop_thread_policy(Finding *finding, const Model *model, const SiteGroup *group)
{
    finding_add_run_action(finding, ACTION_DROP_POLICY, NULL);
    if (run_has_numactl_option(model, "--local") || run_has_numactl_option(model, "-l")) {
        finding_fix(finding,
                    "The program sets this policy itself: remove its call of set_mempolicy, "
                    "or of the libnuma function that makes it.");
    } else {
        finding_fix(finding,
                    run_has_numactl_option(model, "-")
                        ? "Replace the memory option of numactl in the command by this one:"
                        : "Remove the call of set_mempolicy or, if the policy comes from a "
                          "script or a batch system, put this right before the program:");
        finding_fix_code(finding, "numactl --localalloc COMMAND");
    }
    finding_fix(finding, "Each page then goes to the node of the thread that first writes it.");
    const SiteUse *costliest = site_group_at(group, 0);
    if (costliest->sharing.kind != SHARING_ONE_NODE && site_was_touched_serially(costliest))
        finding_fix(finding, "Here one thread does that, so record again for the next step.");
}

static void report(Inquiry *inquiry, const SiteGroup *group)
{
    const ModelPolicy *policy = guilty_policy(inquiry->model, site_group_at(group, 0));
    Finding *finding =
        finding_add_placement(inquiry, group, "A memory policy contradicts how the data is used");
    finding_evidence(finding, "The %s policy \"%s %s\" placed the pages.",
                     policy->is_range ? "range's" : "thread's", policy->mode_name, policy->nodes);
    if (!policy->is_range) {
        drop_thread_policy(finding, inquiry->model, group);
        return;
    }
    finding_fix(finding, "Remove any mbind of the block that follows its allocation.");
    fix_placement(finding, inquiry->model, group);
}

const Rule rule_contradicting_policy = {
    .name = "contradicting-policy",
    .blind_spot = blind_spot,
    .cause_of = cause_of,
    .report = report,
};
