#include "cli/output/fields.h"

#include <math.h>

static json_object *put(json_object *row, const char *key, json_object *value)
{
    json_object_object_add_ex(row, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
    return value;
}

static json_object *new_number(double number)
{
    if (!isfinite(number))
        return NULL;
    if (number == floor(number) && fabs(number) < 0x1p63)
        return json_object_new_int64((int64_t)number);
    json_object *value = json_object_new_double(number);
    json_object_set_serializer(value, json_object_double_to_json_string, (void *)"%.10g", NULL);
    return value;
}

void put_text(json_object *row, const char *key, const char *text)
{
    g_autofree char *valid =
        text && !g_utf8_validate(text, -1, NULL) ? g_utf8_make_valid(text, -1) : NULL;
    put(row, key, text ? json_object_new_string(valid ? valid : text) : NULL);
}

void put_number(json_object *row, const char *key, double number)
{
    put(row, key, new_number(number));
}

void put_flag(json_object *row, const char *key, bool flag)
{
    put(row, key, json_object_new_boolean(flag));
}

void put_node(json_object *row, const char *key, uint16_t node)
{
    put_number(row, key, node == NODE_UNKNOWN ? NAN : (double)node);
}

void put_seconds(json_object *row, const char *key, double ns)
{
    put_number(row, key, ns / 1e9);
}

json_object *put_list(json_object *row, const char *key)
{
    return put(row, key, json_object_new_array_ext(4));
}

json_object *put_object(json_object *row, const char *key)
{
    return put(row, key, json_object_new_object());
}

json_object *append_object(json_object *list)
{
    json_object *object = json_object_new_object();
    json_object_array_add(list, object);
    return object;
}

void append_number(json_object *list, double number)
{
    json_object_array_add(list, new_number(number));
}

void put_source(json_object *row, const char *name, const ModelFrame *frame)
{
    put_text(row, "name", name);
    put_text(row, "function", frame->function);
    put_text(row, "file", frame->file);
    put_number(row, "line", frame->line > 0 ? (double)frame->line : NAN);
}

static void put_latencies(json_object *row, const Counters *counters)
{
    bool has_any = counters->value[COUNTER_LATENCY_SAMPLES] > 0;
    put_number(row, "latency_mean", has_any ? counters_latency_mean(counters) : NAN);
    put_number(row, "latency_p50", has_any ? counters_latency_quantile(counters, 0.5) : NAN);
    put_number(row, "latency_p99", has_any ? counters_latency_quantile(counters, 0.99) : NAN);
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
    put_flag(row, "too_few_samples", remote.effective_samples < ENOUGH_SAMPLES);
    if (!model->is_hardware)
        return;
    put_number(row, "store_share",
               counters->value[COUNTER_STORE_WEIGHT] / model->total.value[COUNTER_STORE_WEIGHT]);
    put_latencies(row, counters);
}

void put_weight(json_object *row, const Weight *weight)
{
    put_number(row, "samples", weight->samples);
    put_number(row, "stores", weight->stores);
    put_number(row, "remote_samples", weight->remote_samples);
    put_number(row, "cost", weight->cost);
    put_number(row, "remote_cost", weight->remote_cost);
    put_number(row, "remote_share", weight->cost > 0 ? weight->remote_cost / weight->cost : 0);
}

uint32_t profile_rank(const Model *model, uint32_t profile)
{
    const Np__Run *run = model->profiles.at[profile].run;
    return run->has_rank ? run->rank : profile;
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

json_object *get_field(json_object *row, const char *key)
{
    json_object *value = NULL;
    json_object_object_get_ex(row, key, &value);
    return value;
}

const char *get_text(json_object *row, const char *key)
{
    return json_object_get_string(get_field(row, key));
}

double get_number(json_object *row, const char *key)
{
    return json_object_get_double(get_field(row, key));
}

bool get_flag(json_object *row, const char *key)
{
    return json_object_get_boolean(get_field(row, key));
}

size_t list_length(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *list_at(json_object *list, size_t index)
{
    return index < list_length(list) ? json_object_array_get_idx(list, index) : NULL;
}
