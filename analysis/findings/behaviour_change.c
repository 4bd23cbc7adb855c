#include "analysis/findings/behaviour_change.h"

#include <math.h>

/* A change must be this large, and this many standard errors: every split of every site is tried,
 * so an ordinary level of significance would raise false alarms. */
#define LEAST_CHANGE 0.2
#define LEAST_SCORE 5

static const Behaviour behaviours[] = {
    {"remote_share", "remote share", offsetof(Weight, remote_cost), offsetof(Weight, cost)},
    {"store_fraction", "share of stores", offsetof(Weight, stores), offsetof(Weight, samples)},
};

static double field_of(const Weight *weight, size_t offset)
{
    return *(const double *)((const char *)weight + offset);
}

static BehaviourChange find_change(const ModelSite *site, const Behaviour *behaviour)
{
    Weight total = counters_weight(&site->counters);
    double part = field_of(&total, behaviour->part);
    double whole = field_of(&total, behaviour->whole);
    /* Samples of unequal cost say less than as many equal ones. */
    double efficiency =
        behaviour->whole == offsetof(Weight, cost)
            ? counters_remote_share(&site->counters).effective_samples / total.samples
            : 1;
    Weight early = {0};
    BehaviourChange best = {0};
    for (size_t i = 0; i + 1 < site->bins.count; i++) {
        ADD_BRIEF_FIGURES(&early, &site->bins.at[i].weight);
        double early_count = early.samples * efficiency;
        double late_count = (total.samples - early.samples) * efficiency;
        double early_whole = field_of(&early, behaviour->whole);
        if (MIN(early_count, late_count) < ENOUGH_SAMPLES || early_whole == 0 ||
            early_whole >= whole)
            continue;
        BehaviourChange change = {site,
                                  behaviour,
                                  0,
                                  site->bins.at[i + 1].bin,
                                  field_of(&early, behaviour->part) / early_whole,
                                  (part - field_of(&early, behaviour->part)) /
                                      (whole - early_whole)};
        double gap = fabs(change.after - change.before);
        double pooled = part / whole;
        change.score = gap / sqrt(pooled * (1 - pooled) * (1 / early_count + 1 / late_count));
        if (gap >= LEAST_CHANGE && change.score > best.score)
            best = change;
    }
    return best;
}

GArray *behaviour_changes_find(const Model *model)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(BehaviourChange));
    for (size_t i = 0; i < model->sites.count; i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(behaviours); k++) {
            BehaviourChange change = find_change(&model->sites.at[i], &behaviours[k]);
            if (change.score >= LEAST_SCORE)
                g_array_append_val(changes, change);
        }
    }
    return changes;
}
