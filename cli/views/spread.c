#include "cli/views/spread.h"

#include "analysis/findings/rank_spread.h"

enum { MOST_NAMED_OUTLIERS = 6 };

static void put_dispersion(json_object *object, const Dispersion *dispersion)
{
    put_number(object, "min", dispersion->min);
    put_number(object, "median", dispersion->median);
    put_number(object, "max", dispersion->max);
}

static void put_spread(json_object *row, const Model *model, RankSpread spread)
{
    if (model->profiles.count == 1)
        return;
    json_object *object = put_object(row, "spread");
    put_number(object, "ranks", (double)spread.count);
    put_number(object, "left_out", (double)spread.left_out);
    put_dispersion(put_object(object, "cost"), &spread.cost);
    put_dispersion(put_object(object, "remote_share"), &spread.remote_share);
    json_object *outliers = put_list(object, "outliers");
    for (size_t i = 0; i < spread.count; i++) {
        const SiteProfile *profile = &spread.profiles[i];
        Outlier outlier = rank_spread_outlier(&spread, &profile->weight);
        if (outlier == OUTLIER_NONE)
            continue;
        json_object *entry = append_object(outliers);
        put_number(entry, "rank", profile_rank(model, profile->profile));
        put_text(entry, "in", outlier_name(outlier));
        put_weight(entry, &profile->weight);
    }
}

static GString *describe_outliers(const Model *model, const RankSpread *spread)
{
    GString *text = g_string_new(NULL);
    size_t outliers = 0;
    for (size_t i = 0; i < spread->count; i++) {
        const Weight *weight = &spread->profiles[i].weight;
        Outlier outlier = rank_spread_outlier(spread, weight);
        if (outlier == OUTLIER_NONE || outliers++ >= MOST_NAMED_OUTLIERS)
            continue;
        phrase_add(text, ", ", "rank %u (%s)", profile_rank(model, spread->profiles[i].profile),
                   rank_spread_describe_outlier(spread, weight).text);
    }
    if (outliers > MOST_NAMED_OUTLIERS)
        phrase_add(text, " ", "and %zu more", outliers - MOST_NAMED_OUTLIERS);
    return text;
}

static void print_spread(const Page *page, const char *label, const Model *model, RankSpread spread)
{
    if (model->profiles.count == 1 || spread.count == 0)
        return;
    g_autoptr(GString) outliers = describe_outliers(model, &spread);
    g_autofree char *shares = rank_spread_describe(&spread);
    page_paragraph(page, label, "%s%s%s", shares, outliers->len > 0 ? "; outlying: " : "",
                   outliers->str);
}

void put_site_spread(json_object *row, const Model *model, const ModelSite *site)
{
    put_spread(row, model, rank_spread_of(site->profiles.at, site->profiles.count));
}

void put_run_spread(json_object *summary, const Model *model)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    put_spread(summary, model, rank_spread_of(weights, model->profiles.count));
}

void print_site_spread(const Page *page, const char *label, const Model *model,
                       const ModelSite *site)
{
    print_spread(page, label, model, rank_spread_of(site->profiles.at, site->profiles.count));
}

void print_run_spread(const Page *page, const char *label, const Model *model)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    print_spread(page, label, model, rank_spread_of(weights, model->profiles.count));
}
