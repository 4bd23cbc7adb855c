/* Each thread's changes of affinity and policy, and the nodes that it ran on. */
#include "analysis/model/figures.h"
#include "base/json.h"
#include "web/parts.h"

void put_policy_text(json_object *row, const ModelPolicy *policy)
{
    bool has_nodes = policy->nodes && *policy->nodes;
    g_autofree char *text =
        g_strconcat(policy->mode_name, has_nodes ? " on " : NULL, policy->nodes, NULL);
    put_safe_line(row, "text", text);
}

static void put_history(json_object *history, const ModelThread *thread)
{
    json_object *list = put_list(history, "affinities");
    for (size_t i = 0; i < thread->affinities.count; i++) {
        const AffinityChange *change = &thread->affinities.at[i];
        json_object *row = append_object(list);
        put_number(row, "time_ns", (double)change->time_ns);
        put_text(row, "cpus", change->cpus);
        put_text(row, "nodes", change->nodes);
        put_number(row, "binding", change->binding);
        put_text(row, "cause", change->cause);
    }

    /* A range's policy is not the thread's, and does not end it. The site's page shows those. */
    list = put_list(history, "policies");
    for (size_t i = 0; i < thread->policies.count; i++) {
        const PolicyChange *change = &thread->policies.at[i];
        if (change->policy.is_range)
            continue;
        json_object *row = append_object(list);
        put_number(row, "time_ns", (double)change->time_ns);
        put_policy_text(row, &change->policy);
        put_flag(row, "is_default", change->policy.mode == NP__POLICY__MODE__DEFAULT);
    }

    list = put_list(history, "stays");
    for (size_t i = 0; i < thread->stays.count; i++) {
        const NodeStay *stay = &thread->stays.at[i];
        json_object *row = append_object(list);
        put_number(row, "begin_ns", (double)stay->begin_ns);
        put_number(row, "end_ns", (double)stay->end_ns);
        put_number(row, "node", node_number(stay->node));
        put_flag(row, "mixed", stay->mixed);
    }
}

json_object *part_histories(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < parts->model->threads.count; i++)
        put_history(append_object(list), &parts->model->threads.at[i]);
    return list;
}
