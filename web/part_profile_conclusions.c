/* What the analysis concludes, in its own words, and the thresholds that it judges shares by. */
#include <math.h>

#include "analysis/findings/verdict.h"
#include "analysis/findings/what_if.h"
#include "analysis/model/figures.h"
#include "base/json.h"
#include "web/parts.h"

/* The page adds up the rows of a time range itself, and so has to judge their shares. */
static void put_share_rules(json_object *rules)
{
    put_number(rules, "enough_samples", ENOUGH_SAMPLES);
    put_number(rules, "little_remote", LITTLE_REMOTE);
    put_number(rules, "little_memory", LITTLE_MEMORY);
    put_number(rules, "mostly_unplaced", MOSTLY_UNPLACED);
    put_text(rules, "cached", share_kind_word(SHARE_CACHED));
    put_text(rules, "waiting", share_kind_word(SHARE_WAITING));
    put_text(rules, "unknown", share_kind_word(SHARE_UNKNOWN));
}

static void put_time(json_object *list, const Model *model)
{
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++) {
        if (isnan(model->time.share[use]))
            continue;
        json_object *row = append_object(list);
        put_text(row, "name", time_use_name(use));
        put_text(row, "label", time_use_in_words(model, use));
        put_number(row, "share", model->time.share[use]);
    }
}

static void put_verdict(json_object *row, const Model *model)
{
    Verdict verdict = verdict_of(model);
    g_autofree char *time = verdict_describe_time(model);
    g_autofree char *placement = verdict_describe_placement(&verdict);
    g_autofree char *gain = verdict_describe_gain(&verdict);
    put_time(put_list(row, "time"), model);
    put_text(row, "limit", verdict_limit_in_words(model));
    put_text(row, "time_text", time);
    put_safe_line(row, "placement_text", placement);
    put_text(row, "gain_text", gain);
    put_number(row, "gain_high", gain ? verdict.gain.share : NAN);
    put_number(row, "gain_high_s", gain ? verdict.gain.seconds : NAN);
    put_number(row, "worst_site", verdict.worst_site ? (double)verdict.worst_site->index : NAN);
}

static void put_finding(json_object *row, const Finding *finding, const CodeIndex *code)
{
    bool has_stake = finding_has_stake(finding);
    put_text(row, "rule", finding->rule);
    put_safe_lines(row, "title", finding->title->str);
    put_safe_lines(row, "evidence", finding->evidence->str);
    put_safe_lines(row, "fix", finding->fix->str);
    put_number(row, "cost_share", has_stake ? finding->cost_share : NAN);
    put_text(row, "share_basis", finding_share_basis(finding));
    put_number(row, "gain_high", has_stake ? finding->gain.share : NAN);
    put_number(row, "gain_high_s", has_stake ? finding->gain.seconds : NAN);
    json_object *sites = put_list(row, "sites");
    for (guint i = 0; i < finding->sites->len; i++)
        append_number(sites, g_array_index(finding->sites, FindingSite, i).site->index);

    json_object *places = put_list(row, "places");
    for (guint i = 0; i < finding->lines->len; i++) {
        const FindingLine *line = &g_array_index(finding->lines, FindingLine, i);
        json_object *place = append_object(places);
        code_index_put_frame(code, place, &line->frame, line->name);
        put_text(place, "role", line->role);
    }
}

static void put_advice(json_object *profile, const Advice *advice, const CodeIndex *code)
{
    json_object *list = put_list(profile, "findings");
    for (guint i = 0; i < advice->findings->len; i++)
        put_finding(append_object(list), advice->findings->pdata[i], code);

    list = put_list(profile, "unchecked_rules");
    for (guint i = 0; i < advice->unchecked->len; i++) {
        const UncheckedRule *unchecked = &g_array_index(advice->unchecked, UncheckedRule, i);
        json_object *row = append_object(list);
        put_text(row, "rule", unchecked->rule);
        put_safe_lines(row, "reason", unchecked->reason);
    }
}

static void put_what_if(json_object *part, const Model *model)
{
    g_autoptr(GArray) placements = what_if_compare(model);
    g_autofree char *limits = what_if_describe_limits(model);
    put_text(part, "limits", limits);
    json_object *list = put_list(part, "rows");
    for (guint i = 0; i < placements->len; i++) {
        const WhatIf *what_if = &g_array_index(placements, WhatIf, i);
        json_object *row = append_object(list);
        put_text(row, "name", what_if->name);
        put_text(row, "title", what_if->title);
        put_number(row, "remote_memory_share", what_if->traffic.remote_share);
        put_number(row, "busiest_node_share", what_if->traffic.busiest_share);
        put_number(row, "gain_high", what_if->gain.share);
        put_text(row, "gain_text", what_if_describe_gain(what_if).text);
    }
}

static void put_tuning(json_object *part, const WebTuning *tuning)
{
    put_safe_line(part, "conclusion", tuning->conclusion);
    put_number(part, "baseline_s", tuning->baseline_seconds);
    put_number(part, "confidence", tuning->confidence);
    json_object *list = put_list(part, "rows");
    for (size_t i = 0; i < tuning->count; i++) {
        const WebCandidate *candidate = &tuning->candidates[i];
        json_object *row = append_object(list);
        put_safe_line(row, "name", candidate->name);
        put_text(row, "verdict", candidate->verdict);
        put_safe_line(row, "failure", candidate->failure);
        put_number(row, "time_s", candidate->seconds);
        put_number(row, "speedup", candidate->speedup);
        put_number(row, "speedup_low", candidate->speedup_low);
        put_number(row, "speedup_high", candidate->speedup_high);
    }
}

void put_conclusions(json_object *profile, const Parts *parts)
{
    const WebContent *content = parts->content;
    put_share_rules(put_object(profile, "share_rules"));
    put_verdict(put_object(profile, "verdict"), parts->model);
    put_advice(profile, content->advice, parts->code);
    put_text(profile, "plan", content->plan);
    if (parts->model->topology->n_nodes > 1)
        put_what_if(put_object(profile, "what_if"), parts->model);
    if (content->tuning)
        put_tuning(put_object(profile, "tuning"), content->tuning);
}
