#include "analysis/model/coverage.h"

/* Estimated touches still come from eBPF, and cover every page. So Model.coverage calls them exact,
 * and the rules judge them as such. */
static Np__Coverage__Quality first_touch_quality(const Model *model)
{
    for (size_t i = 0; i < model->notes.count; i++) {
        if (g_str_equal(model->notes.at[i].code, NOTE_ESTIMATED_TOUCHES))
            return MIN(model->coverage.first_touches, NP__COVERAGE__QUALITY__APPROXIMATE);
    }
    return model->coverage.first_touches;
}

void put_coverage(json_object *row, const Model *model)
{
    static const char *const names[] = {"none", "approximate", "exact"};
    json_object *coverage = put_object(row, "coverage");
    put_text(coverage, "first_touches", names[first_touch_quality(model)]);
    put_text(coverage, "affinity", names[model->coverage.affinity]);
    put_text(coverage, "policy", names[model->coverage.policy]);
    put_text(coverage, "migrations", names[model->coverage.migrations]);
    put_text(coverage, "placement", names[model->coverage.placement]);
}
