/* Tells wrappers from the lines that ask for arrays, by what each frame does with its block and by
 * whether the blocks of different callers live side by side. */
#include <string.h>

#include "analysis/model/call_path.h"
#include "analysis/model/order.h"

/* How many later lifetimes each one is compared with. */
enum { NEIGHBOURS = 64 };

typedef enum { UNJUDGED, WRAPPER, SITE } Judgement;

/* One step of one path. */
typedef struct {
    const CallPath *path;
    size_t step;
} Visit;

/* All visits of one line. */
typedef struct {
    GArray *visits;
    Judgement judgement;
} Line;

typedef struct {
    Lifetime lifetime;
    const CallStep *caller;
} CallersBlock;

ORDER(block_order, CallersBlock,
      either(falling(b->lifetime.profile, a->lifetime.profile),
             either(falling(b->lifetime.tid, a->lifetime.tid),
                    falling((double)b->lifetime.begin_ns, (double)a->lifetime.begin_ns))))

static const CallStep *step_of(Visit visit)
{
    return &visit.path->steps.at[visit.step];
}

static void free_line(void *pointer)
{
    Line *line = pointer;
    g_array_unref(line->visits);
    g_free(line);
}

static GHashTable *lines_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_line);
}

static void lines_add(GHashTable *lines, Visit visit)
{
    Line *line = g_hash_table_lookup(lines, step_of(visit)->key);
    if (!line) {
        line = g_new(Line, 1);
        *line = (Line){g_array_new(FALSE, FALSE, sizeof(Visit))};
        g_hash_table_insert(lines, (void *)step_of(visit)->key, line);
    }
    g_array_append_val(line->visits, visit);
}

/* An array that grows lives beside its successor too, but only while it is being copied. */
static bool live_together(const Lifetime *early, const Lifetime *late)
{
    if (early->profile != late->profile || early->tid != late->tid ||
        early->end_ns < late->begin_ns)
        return false;
    uint64_t shared_ns = MIN(early->end_ns, late->end_ns) - late->begin_ns;
    uint64_t life_ns = late->end_ns - late->begin_ns;
    return shared_ns >= life_ns - life_ns / 4;
}

/* The working arrays of a recursion live together without leaving their calls. */
static bool is_recursive(Visit visit)
{
    const char *function = step_of(visit)->frame.function;
    for (size_t i = visit.step + 1; function && i < visit.path->steps.count; i++) {
        if (visit.path->steps.at[i].frame.function == function)
            return true;
    }
    return false;
}

static bool ask_for_one_thing(const CallStep *a, const CallStep *b)
{
    return a->key == b->key || (a->use.variable && a->use.variable == b->use.variable &&
                                a->frame.function == b->frame.function);
}

/* If so, the earlier block has outlived its call, and the later one does not replace it. */
static bool callers_blocks_coexist(const GArray *visits)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(CallersBlock));
    for (guint i = 0; i < visits->len; i++) {
        Visit visit = g_array_index(visits, Visit, i);
        const GArray *lifetimes = visit.path->lifetimes;
        if (!lifetimes || visit.step + 1 == visit.path->steps.count || is_recursive(visit))
            continue;
        for (guint k = 0; k < lifetimes->len; k++) {
            CallersBlock block = {g_array_index(lifetimes, Lifetime, k), step_of(visit) + 1};
            g_array_append_val(blocks, block);
        }
    }
    g_array_sort(blocks, block_order);
    const CallersBlock *all = (const CallersBlock *)blocks->data;
    for (guint i = 0; i < blocks->len; i++) {
        for (guint k = i + 1; k < MIN(blocks->len, i + NEIGHBOURS); k++) {
            if (!ask_for_one_thing(all[i].caller, all[k].caller) &&
                live_together(&all[i].lifetime, &all[k].lifetime))
                return true;
        }
    }
    return false;
}

static Np__TrailStep__Handover handover_of(const GArray *visits)
{
    return step_of(g_array_index(visits, Visit, 0))->use.handover;
}

/* Within one function, different names stand for different things. */
static bool one_caller_has_two_names(const GArray *visits)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < visits->len; i++) {
        Visit visit = g_array_index(visits, Visit, i);
        const CallStep *caller = step_of(visit) + 1;
        if (visit.step + 1 == visit.path->steps.count || !caller->use.variable)
            continue;
        const char *other = g_hash_table_lookup(names, caller->frame.function);
        if (other && other != caller->use.variable)
            return true;
        g_hash_table_insert(names, (void *)caller->frame.function, (void *)caller->use.variable);
    }
    return false;
}

/* Whether the blocks of these visits are different arrays to their callers, or to callers further
 * out that they are handed on to. */
static bool serves_several_arrays(const GArray *visits, bool makes_each_anew)
{
    g_autoptr(GHashTable) callers = lines_new();
    for (guint i = 0; i < visits->len; i++) {
        Visit visit = g_array_index(visits, Visit, i);
        if (++visit.step < visit.path->steps.count)
            lines_add(callers, visit);
    }
    bool is_handed_on = handover_of(visits) != NP__TRAIL_STEP__HANDOVER__UNKNOWN;
    if (g_hash_table_size(callers) > 1 &&
        (makes_each_anew || (is_handed_on && one_caller_has_two_names(visits)) ||
         callers_blocks_coexist(visits)))
        return true;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, callers);
    for (const Line *caller; g_hash_table_iter_next(&iterator, NULL, (void **)&caller);) {
        Np__TrailStep__Handover handover = handover_of(caller->visits);
        bool is_new = handover == NP__TRAIL_STEP__HANDOVER__NEW ||
                      (makes_each_anew && handover == NP__TRAIL_STEP__HANDOVER__WHOLE);
        if (handover != NP__TRAIL_STEP__HANDOVER__KEPT &&
            serves_several_arrays(caller->visits, is_new))
            return true;
    }
    return false;
}

/* Code without lines has nothing to call an array by, so a line that gets it from there is better.
 */
static bool is_handed_on_to_a_line(const CallPath *path, const CallStep *step)
{
    const CallStep *next = step, *end = path->steps.at + path->steps.count;
    while (next < end && next->frame.line == 0 &&
           next->use.handover != NP__TRAIL_STEP__HANDOVER__UNKNOWN &&
           next->use.handover != NP__TRAIL_STEP__HANDOVER__KEPT)
        next++;
    return next > step && next < end && next->frame.line > 0;
}

static bool is_wrapper(GHashTable *lines, const CallPath *path, const CallStep *step)
{
    Np__TrailStep__Handover handover = step->use.handover;
    if (is_handed_on_to_a_line(path, step))
        return true;
    if (handover == NP__TRAIL_STEP__HANDOVER__KEPT || handover == NP__TRAIL_STEP__HANDOVER__WHOLE)
        return handover == NP__TRAIL_STEP__HANDOVER__WHOLE;
    Line *line = g_hash_table_lookup(lines, step->key);
    if (line->judgement == UNJUDGED)
        line->judgement =
            serves_several_arrays(line->visits, handover == NP__TRAIL_STEP__HANDOVER__NEW) ? WRAPPER
                                                                                           : SITE;
    return line->judgement == WRAPPER;
}

void wrappers_find_sites(CallPath *paths, size_t count, bool keep_wrappers)
{
    g_autoptr(GHashTable) lines = lines_new();
    for (size_t i = 0; i < count && !keep_wrappers; i++) {
        for (size_t step = 0; step < paths[i].steps.count; step++)
            lines_add(lines, (Visit){&paths[i], step});
    }
    for (size_t i = 0; i < count; i++) {
        CallPath *path = &paths[i];
        for (path->site_step = 0; path->site_step + 1 < path->steps.count; path->site_step++) {
            const CallStep *step = &path->steps.at[path->site_step];
            if (!step->is_skipped && (keep_wrappers || !is_wrapper(lines, path, step)))
                break;
        }
    }
}
