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

static void put_shares(json_object *row, const RankSpread *spread)
{
    put_number(row, "least", spread->remote_share.min);
    put_number(row, "median", spread->remote_share.median);
    put_number(row, "most", spread->remote_share.max);
}

static void put_site_spread(json_object *row, const ModelSite *site)
{
    RankSpread spread = rank_spread_of(site->profiles.at, site->profiles.count);
    put_number(row, "site", site->index);
    put_number(row, "ranks", (double)site->profiles.count);
    put_shares(row, &spread);
    json_object *outliers = put_list(row, "outliers");
    for (size_t i = 0; i < site->profiles.count; i++) {
        if (rank_spread_outlier(&spread, &site->profiles.at[i].weight) != OUTLIER_NONE)
            append_number(outliers, site->profiles.at[i].profile);
    }
}

void put_ranks(json_object *profile, const Model *model)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    RankSpread spread = rank_spread_of(weights, model->profiles.count);
    put_shares(put_object(profile, "rank_spread"), &spread);

    json_object *list = put_list(profile, "ranks");
    for (size_t i = 0; i < model->profiles.count; i++) {
        json_object *row = append_object(list);
        put_rank(row, &model->profiles.at[i]);
        put_text(row, "outlier_in", outlier_name(rank_spread_outlier(&spread, &weights[i].weight)));
    }
    list = put_list(profile, "spreads");
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.at[i].profiles.count > 1)
            put_site_spread(append_object(list), &model->sites.at[i]);
    }
}
