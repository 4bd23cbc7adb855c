#include <math.h>

#include "cli/export/export.h"

const PathMetric path_metrics[PATH_METRIC_COUNT] = {
    {"cost", offsetof(Weight, cost), true},
    {"remote_cost", offsetof(Weight, remote_cost), true},
    {"samples", offsetof(Weight, samples), false},
    {"remote_samples", offsetof(Weight, remote_samples), false},
    {"stores", offsetof(Weight, stores), false},
};

int64_t export_integer(double value)
{
    return value > 0 ? llround(fmin(value, 0x1p62)) : 0;
}

int64_t path_metric_value(const PathMetric *metric, const Weight *weight)
{
    return export_integer(G_STRUCT_MEMBER(double, weight, metric->offset));
}

/* Stops after the frame `last`, and returns whether it met it. */
static bool push_location(GArray *path, const ModelLocation *location, const ModelFrame *last)
{
    if (!location->frames.count)
        g_array_append_vals(path, &(ModelFrame){.function = location->line->name}, 1);
    for (size_t i = location->frames.count; i-- > 0;) {
        ModelFrame frame = location->frames.at[i];
        if (!frame.function)
            frame.function = location->line->name;
        g_array_append_val(path, frame);
        if (last && last->line && frame.line == last->line && !g_strcmp0(frame.file, last->file))
            return true;
    }
    return false;
}

static void take_access(GArray *path, const ModelLocation *location, const Weight *weight,
                        PathFn *take, void *context)
{
    size_t depth = path->len;
    push_location(path, location, NULL);
    take(context, (const ModelFrame *)path->data, path->len, weight);
    g_array_set_size(path, depth);
}

static void take_site(GArray *path, const ModelSite *site, PathFn *take, void *context)
{
    g_array_set_size(path, 0);
    for (size_t i = site->stacks.count ? site->stacks.at[0].locations.count : 0; i-- > 0;) {
        if (push_location(path, site->stacks.at[0].locations.at[i], &site->frame))
            break;
    }
    bool has_variable = site->variable && !g_str_equal(site->variable, site->name);
    g_autofree char *label =
        g_strdup_printf("[%s %s%s%s]", site_kind_name(site->kind), site->name,
                        has_variable ? " " : "", has_variable ? site->variable : "");
    g_array_append_vals(path, &(ModelFrame){label, site->frame.file, site->frame.line}, 1);
    for (size_t i = 0; i < site->users.count; i++)
        take_access(path, site->users.at[i].location, &site->users.at[i].weight, take, context);
}

void export_paths(const Model *model, const ExportOptions *options, PathFn *take, void *context)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ModelFrame));
    for (size_t i = 0; !options->by_access_site && i < model->sites.count; i++)
        take_site(path, &model->sites.at[i], take, context);
    for (size_t i = 0; options->by_access_site && i < model->locations.count; i++) {
        const ModelLocation *location = &model->locations.at[i];
        Weight weight = counters_weight(location->counters);
        if (weight.samples > 0)
            take_access(path, location, &weight, take, context);
    }
}
