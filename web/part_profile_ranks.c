/* The profiles that a model merges, and how each site differs between them. */
#include "analysis/findings/rank_spread.h"
#include "base/json.h"
#include "web/parts.h"

static void put_rank(json_object *row, const ModelProfile *profile)
{
    g_autofree char *label = profile->run->has_rank ? g_strdup_printf("rank %u", profile->run->rank)
                                                    : g_path_get_basename(profile->path);
    g_autofree char *file = g_path_get_basename(profile->path);
    put_safe_line(row, "label", label);
    put_safe_line(row, "path", file);
    put_safe_line(row, "host", profile->run->host);
    put_number(row, "duration_ns", (double)profile->duration_ns);
    put_safe_line(row, "damage", profile->damage);
}

/* For one site, or for the whole run. */
static void put_spread(json_object *row, const SiteProfile *weights, size_t count)
{
    RankSpread spread = rank_spread_of(weights, count);
    g_autofree char *text = rank_spread_describe(&spread);
    put_text(row, "text", text);
    put_number(row, "ranks", (double)count);
    put_number(row, "min", spread.remote_share.min);
    put_number(row, "median", spread.remote_share.median);
    put_number(row, "max", spread.remote_share.max);
    put_flag(row, "has_too_few_samples", spread.has_too_few_samples);
    put_number(row, "left_out", (double)spread.left_out);
    json_object *outliers = put_list(row, "outliers");
    for (size_t i = 0; i < count; i++) {
        if (rank_spread_outlier(&spread, &weights[i].weight) == OUTLIER_NONE)
            continue;
        json_object *outlier = append_object(outliers);
        put_number(outlier, "rank", weights[i].profile);
        put_text(outlier, "reason", rank_spread_describe_outlier(&spread, &weights[i].weight).text);
    }
}

void put_ranks(json_object *profile, const Model *model)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    put_spread(put_object(profile, "rank_spread"), weights, model->profiles.count);

    json_object *list = put_list(profile, "ranks");
    for (size_t i = 0; i < model->profiles.count; i++)
        put_rank(append_object(list), &model->profiles.at[i]);
    list = put_list(profile, "spreads");
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        if (site->profiles.count < 2)
            continue;
        json_object *row = append_object(list);
        put_number(row, "site", site->index);
        put_spread(row, site->profiles.at, site->profiles.count);
    }
}
