/* Takes an owner's stack and trail out of its profile, as a CallPath. */
#include <string.h>

#include "analysis/model/merger_state.h"
#include "analysis/replay/frames.h"

enum { MAX_STEPS = 64, MAX_LIFETIMES = 64 };

typedef struct {
    Merger *merger;
    const GArray *trail; /* NULL for none */
    CallPath *path;
    CallStep steps[MAX_STEPS];
} Builder;

static void add_step(Builder *builder, const ModelLocation *location, CallStep step,
                     const CatalogStep *found)
{
    Model *model = builder->merger->model;
    GRegex *skip = builder->merger->options.skip_frames;
    if (builder->path->steps.count == MAX_STEPS)
        return;
    if (found) {
        step.use = found->use;
        step.use.variable = model_text(model, step.use.variable);
        step.use.member = model_text(model, step.use.member);
        step.use.statement = model_text(model, step.use.statement);
    }
    step.module = location->module;
    step.name = code_name(model, &step.frame, location->module, location->address);
    step.key = model_format(model, "%s %s %s", step.frame.file ? step.frame.file : "", step.name,
                            step.use.variable ? step.use.variable : "");
    step.is_skipped = skip && pattern_matches(skip, step.frame.function);
    builder->steps[builder->path->steps.count++] = step;
}

static void add_tail_callers(Builder *builder, const ModelLocation *location, size_t depth)
{
    for (guint i = 0; builder->trail && i < builder->trail->len; i++) {
        const CatalogStep *step = &g_array_index(builder->trail, CatalogStep, i);
        if (step->depth == depth && step->tail_caller.function)
            add_step(
                builder, location,
                (CallStep){model_frame(builder->merger->model, step->tail_caller), .depth = depth},
                step);
    }
}

static const CatalogStep *find_step(const GArray *trail, size_t depth, size_t frame)
{
    for (guint i = 0; trail && i < trail->len; i++) {
        const CatalogStep *step = &g_array_index(trail, CatalogStep, i);
        if (step->depth == depth && step->frame == frame && !step->tail_caller.function)
            return step;
    }
    return NULL;
}

/* "std::vector" for any of its methods. An allocator counts only where it is `new`. */
static void note_library(Builder *builder, const ModelFrame *frame)
{
    const char *function = frame->function;
    if (builder->path->steps.count > 0 || !function)
        return;
    if (g_str_has_prefix(function, "operator new"))
        builder->path->container = "operator new";
    else if (frame->role != NP__ROLE__ALLOCATOR && *function != '<')
        builder->path->container =
            model_format(builder->merger->model, "%.*s", (int)strcspn(function, "<"), function);
}

CallPath call_path_make(MergeSource *source, const CatalogStack *stack)
{
    Merger *merger = source->merger;
    CallPath path = {
        .locations = {model_allocate(merger->model, stack->depth, sizeof(uint32_t)), stack->depth}};
    Builder builder = {merger, stack->trail, &path};
    for (size_t depth = 0; depth < stack->depth; depth++) {
        path.locations.at[depth] = merge_location(source, stack->locations[depth]);
        const ModelLocation *location =
            &ITEM(merger->locations, MergedLocation, path.locations.at[depth])->location;
        if (!catalog_get(source->run->catalog.locations, stack->locations[depth]))
            continue;
        if (!merger->options.keep_wrappers)
            add_tail_callers(&builder, location, depth);
        for (size_t i = 0; i < MAX(location->frames.count, 1); i++) {
            ModelFrame frame =
                i < location->frames.count ? location->frames.at[i] : (ModelFrame){0};
            if (frame_is_users(&frame, location->module))
                add_step(&builder, location, (CallStep){frame, .depth = depth},
                         find_step(stack->trail, depth, i));
            else
                note_library(&builder, &frame);
        }
    }
    path.steps.at =
        model_adopt(merger->model, g_memdup2(builder.steps, path.steps.count * sizeof(CallStep)));
    return path;
}

void call_path_add_lifetime(CallPath *path, const MergeSource *source, const Owner *owner)
{
    if (!owner->first_life.has_begun || path->steps.count == 0)
        return;
    if (!path->lifetimes)
        path->lifetimes = g_array_new(FALSE, FALSE, sizeof(Lifetime));
    Lifetime lifetime = {
        source->merger->profiles->len, owner->first_life.tid, owner->first_life.begin_ns,
        owner->first_life.has_ended ? owner->first_life.end_ns : source->run->now_ns + 1};
    if (path->lifetimes->len < MAX_LIFETIMES)
        g_array_append_val(path->lifetimes, lifetime);
}
