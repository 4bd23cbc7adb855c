#include "analysis/model/model.h"

#include "analysis/model/merger_state.h"
#include "proto/message.h"

Model *model_new(void)
{
    Model *model = g_new0(Model, 1);
    model->allocations = g_ptr_array_new_with_free_func(g_free);
    model->messages = g_ptr_array_new_with_free_func(message_free);
    model->strings = g_string_chunk_new(4096);
    return model;
}

void model_free(Model *model)
{
    if (!model)
        return;
    g_ptr_array_unref(model->allocations);
    g_ptr_array_unref(model->messages);
    g_string_chunk_free(model->strings);
    g_free(model);
}

void *model_adopt(Model *model, void *memory)
{
    if (memory)
        g_ptr_array_add(model->allocations, memory);
    return memory;
}

void *model_allocate(Model *model, size_t count, size_t bytes)
{
    return model_adopt(model, g_malloc0_n(MAX(count, 1), bytes));
}

const char *model_text(Model *model, const char *text)
{
    return text ? g_string_chunk_insert_const(model->strings, text) : NULL;
}

const char *model_format(Model *model, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return model_text(model, text);
}

ModelFrame model_frame(Model *model, ModelFrame frame)
{
    frame.function = model_text(model, frame.function);
    frame.file = model_text(model, frame.file);
    return frame;
}

const void *model_message(Model *model, const void *message)
{
    void *copy = message ? message_copy(message) : NULL;
    if (copy)
        g_ptr_array_add(model->messages, copy);
    return copy;
}

const char *site_kind_name(SiteKind kind)
{
    static const char *const names[SITE_KIND_COUNT] = {
        "heap", "mapping", "global", "stack", "file", "named", "before-attach", "unknown",
    };
    return names[kind];
}

const char *binding_name(Binding binding)
{
    static const char *const names[] = {"unknown", "pinned", "socket-bound", "unpinned"};
    return names[binding];
}

const char *cost_unit_name(CostUnit unit)
{
    static const char *const names[] = {"ns", "cycles", "events"};
    return names[unit];
}

static size_t node_index(const Np__Topology *topology, uint32_t node)
{
    size_t low = 0;
    size_t high = topology->n_nodes;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (topology->nodes[middle]->id == node)
            return middle;
        if (topology->nodes[middle]->id < node)
            low = middle + 1;
        else
            high = middle;
    }
    return SIZE_MAX;
}

const Np__Node *model_node(const Model *model, uint32_t node)
{
    size_t index = node_index(model->topology, node);
    return index == SIZE_MAX ? NULL : model->topology->nodes[index];
}

uint32_t model_distance(const Model *model, uint32_t from_node, uint32_t to_node)
{
    const Np__Node *from = model_node(model, from_node);
    size_t to = node_index(model->topology, to_node);
    return from && to < from->n_distances ? from->distances[to] : 0;
}

Place model_place(const Model *model, uint32_t cpu_node, uint32_t page_node)
{
    const Np__Node *cpus = model_node(model, cpu_node);
    const Np__Node *pages = model_node(model, page_node);
    if (pages && pages->kind == NP__NODE__KIND__EXPANDER)
        return PLACE_EXPANDER;
    if (!cpus || !pages)
        return PLACE_UNPLACED;
    if (pages->kind == NP__NODE__KIND__DRAM)
        return cpus == pages ? PLACE_LOCAL : PLACE_REMOTE;
    for (size_t i = 0; cpus->n_local_cpus > 0 && i < pages->n_local_cpus; i++) {
        if (pages->local_cpus[i] == cpus->local_cpus[0])
            return PLACE_HBM_LOCAL;
    }
    return PLACE_HBM_REMOTE;
}

ModelPolicy model_policy(Model *model, ModelPolicy policy)
{
    policy.nodes = model_text(model, policy.nodes);
    return policy;
}

double model_losses(const Model *model)
{
    return model->lost_samples + model->lost_kernel_events + model->lost_agent_events +
           model->throttles + model->lost_processes;
}
