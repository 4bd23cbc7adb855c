#include "cli/output/fields.h"

#include <math.h>

#include "analysis/findings/verdict.h"

bool put_remote_memory_share(json_object *row, const Weight *weight)
{
    bool is_known = weight_share_kind(weight) != SHARE_UNKNOWN;
    put_number(row, "remote_memory_share", is_known ? weight_remote_memory_share(weight) : NAN);
    return is_known;
}

void put_node(json_object *row, const char *key, uint16_t node)
{
    put_number(row, key, node_number(node));
}

void put_source(json_object *row, const char *name, const ModelFrame *frame)
{
    put_text(row, "name", name);
    put_text(row, "function", frame->function);
    put_text(row, "file", frame->file);
    put_number(row, "line", known_unless_zero(frame->line));
}

void put_counters(json_object *row, const Model *model, const Counters *counters)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const CounterInfo *info = &counter_info[counter];
        if (info->unit != UNIT_INTERNAL && (model->is_hardware || !info->hardware_only))
            put_number(row, info->name, counters->value[counter]);
    }
    Share cost = counters_cost_share(counters, &model->total);
    put_number(row, "cost_share", cost.value);
    put_number(row, "cost_share_low", cost.low);
    put_number(row, "cost_share_high", cost.high);
    Share remote = counters_remote_share(counters);
    put_number(row, "remote_share", remote.value);
    put_number(row, "remote_share_low", remote.low);
    put_number(row, "remote_share_high", remote.high);
    Weight weight = counters_weight(counters);
    Share of_memory = counters_remote_memory_share(counters);
    bool is_known = put_remote_memory_share(row, &weight);
    put_number(row, "remote_memory_share_low", is_known ? of_memory.low : NAN);
    put_number(row, "remote_memory_share_high", is_known ? of_memory.high : NAN);
    put_flag(row, "too_few_samples", remote.effective_samples < ENOUGH_SAMPLES);
    if (!model->is_hardware)
        return;
    put_number(row, "store_share", store_share(model, counters));
    Latencies latencies = latencies_of(counters);
    put_number(row, "latency_mean", latencies.mean);
    put_number(row, "latency_p50", latencies.p50);
    put_number(row, "latency_p99", latencies.p99);
}

void put_weight(json_object *row, const Weight *weight)
{
    put_number(row, "samples", weight->samples);
    put_number(row, "stores", weight->stores);
    put_number(row, "remote_samples", weight->remote_samples);
    put_number(row, "cost", weight->cost);
    put_number(row, "remote_cost", weight->remote_cost);
    put_number(row, "remote_share", weight_remote_share(weight));
    put_number(row, "memory_cost", weight->memory_cost);
    put_number(row, "cached_cost", weight_cached_cost(weight));
    put_number(row, "waiting_cost", weight->waiting_cost);
    put_remote_memory_share(row, weight);
}

void put_thread(json_object *row, const Model *model, const ModelThread *thread)
{
    put_number(row, "id", thread->index);
    if (model->profiles.count > 1)
        put_number(row, "rank", profile_rank(model, thread->profile));
    put_number(row, "pid", thread->pid);
    put_number(row, "tid", thread->tid);
    put_text(row, "thread_name", thread->name);
}

void put_matrix(json_object *row, const char *key, const Matrix *matrix)
{
    json_object *cells = put_list(row, key);
    for (size_t i = 0; i < matrix->count; i++) {
        json_object *cell = append_object(cells);
        put_node(cell, "cpu_node", matrix->at[i].cpu_node);
        put_node(cell, "page_node", matrix->at[i].page_node);
        put_weight(cell, &matrix->at[i].weight);
    }
}
