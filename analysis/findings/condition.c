#include "analysis/findings/condition.h"

#include <math.h>
#include <string.h>

#include "analysis/findings/verdict.h"
#include "base/error.h"

/* Measures go by Counter, and these follow. */
enum { MEASURE_REMOTE = COUNTER_COUNT, MEASURE_UNPINNED, MEASURE_LOST, MEASURE_COUNT };

static const char *measure_name(size_t measure)
{
    static const char *const names[] = {"remote", "unpinned", "lost"};
    return measure < COUNTER_COUNT ? counter_info[measure].name : names[measure - COUNTER_COUNT];
}

static bool find_measure(const char *name, size_t *measure)
{
    /* From the end, so that "remote" is the share of the memory cost and not the count of samples.
     */
    for (*measure = MEASURE_COUNT; (*measure)-- > 0;) {
        if (g_str_equal(name, measure_name(*measure)))
            return *measure >= COUNTER_COUNT || counter_info[*measure].unit != UNIT_INTERNAL;
    }
    return false;
}

bool condition_parse(const char *text, Condition *condition, GError **error)
{
    const char *sign = strpbrk(text, "<>");
    g_autofree char *name = sign ? g_strstrip(g_strndup(text, (size_t)(sign - text))) : NULL;
    *condition = (Condition){text, 0, sign && *sign == '>', sign && sign[1] == '='};
    const char *number = sign ? sign + 1 + condition->or_equal : text;
    char *end = NULL;
    condition->threshold = g_ascii_strtod(number, &end);
    const char *unit = end + strspn(end, " ");
    condition->is_percent = *unit == '%';
    if (!sign || end == number || unit[condition->is_percent] || !isfinite(condition->threshold))
        return error_set(error, ERROR_USAGE,
                         "cannot read the condition '%s'.\n"
                         "  Write it in quotes, like this:  --fail-if 'remote>10%%'",
                         text);
    if (!find_measure(name, &condition->measure))
        return error_set(error, ERROR_USAGE,
                         "there is no measure '%s'.\n"
                         "  Use remote, unpinned, lost, or a counter such as unplaced or hbm_local",
                         name);
    if (condition->measure == MEASURE_REMOTE && !condition->is_percent)
        return error_set(
            error, ERROR_USAGE,
            "remote is a share of the memory cost.\n  Give it in percent:  'remote>10%%'");
    return true;
}

/* Where the placement does not matter, a handful of samples must not raise an alarm. */
static void measure_remote(const Model *model, double *part, double *whole)
{
    PlacementVerdict placement = verdict_of(model).placement;
    *part = placement == PLACEMENT_NO_TRAFFIC ? 0 : model->total.value[COUNTER_REMOTE_COST];
    *whole = model->total.value[placement == PLACEMENT_MINOR ? COUNTER_COST : COUNTER_MEMORY_COST];
    *whole = MAX(*whole, 1);
}

static void measure(const Model *model, size_t which, double *part, double *whole)
{
    const double *total = model->total.value;
    static const Counter wholes[] = {
        [UNIT_SAMPLES] = COUNTER_SAMPLES,
        [UNIT_COST] = COUNTER_COST,
        [UNIT_BYTES] = COUNTER_FIRST_TOUCH_BYTES,
        [UNIT_EVENTS] = COUNTER_STORE_WEIGHT,
    };
    if (which == MEASURE_REMOTE) {
        measure_remote(model, part, whole);
    } else if (which == MEASURE_LOST) {
        *part = model_losses(model);
        *whole = *part + model->taken + model->thinned_samples;
    } else if (which == MEASURE_UNPINNED) {
        *part = total[COUNTER_UNPINNED_THREAD] + total[COUNTER_UNPINNED_PAGE] +
                total[COUNTER_UNPINNED_BOTH];
        *whole = total[COUNTER_SAMPLES];
    } else {
        *part = total[which];
        *whole = total[wholes[counter_info[which].unit]];
    }
}

/* NULL, or why the model cannot answer. */
static const char *obstacle(const Condition *condition, const Model *model, double whole)
{
    const double *total = model->total.value;
    size_t which = condition->measure;
    if (which < COUNTER_COUNT && counter_info[which].hardware_only && !model->is_hardware)
        return "only hardware samplers give that counter";
    if (which == MEASURE_UNPINNED && model->coverage.affinity == NP__COVERAGE__QUALITY__NONE)
        return "thread affinity was not recorded";
    PlacementVerdict placement = verdict_of(model).placement;
    bool has_too_few = which == MEASURE_REMOTE
                           ? placement == PLACEMENT_TOO_FEW_SAMPLES
                           : whole == 0 || total[COUNTER_SAMPLES] < ENOUGH_SAMPLES;
    if (condition->is_percent && has_too_few)
        return "the profile has too few samples";
    if (which == MEASURE_REMOTE && placement == PLACEMENT_UNKNOWN)
        return "most samples are on pages whose node is unknown";
    return NULL;
}

bool condition_check(const Condition *condition, const Model *model, GError **error)
{
    double value = 0;
    double whole = 0;
    measure(model, condition->measure, &value, &whole);
    const char *reason = obstacle(condition, model, whole);
    if (reason)
        return error_set(error, ERROR_FAILED, "cannot check '%s': %s", condition->text, reason);
    if (condition->is_percent)
        value = 100 * value / whole;
    bool holds =
        condition->is_greater ? value > condition->threshold : value < condition->threshold;
    if (!holds && !(condition->or_equal && value == condition->threshold))
        return true;
    return error_set(error, ERROR_FAILED, "'%s' holds: %s is %s%.*f%s", condition->text,
                     measure_name(condition->measure), model->prediction ? "predicted at " : "",
                     condition->is_percent, value, condition->is_percent ? "%" : "");
}
