/* Names a site after the step of its call path that asked for the array. */
#include <string.h>

#include "analysis/model/merger_state.h"

Language language_of_file(const char *file)
{
    static const struct {
        const char *suffixes;
        Language language;
    } known[] = {
        {".c.", LANGUAGE_C},
        {".C.cc.cpp.cxx.c++.cu.hh.hpp.hxx.tcc.tpp.ipp.", LANGUAGE_CXX},
        {".f.F.for.FOR.ftn.f77.f90.F90.f95.F95.f03.F03.f08.F08.fpp.", LANGUAGE_FORTRAN},
        {".rs.", LANGUAGE_RUST},
        {".py.", LANGUAGE_PYTHON},
    };
    const char *dot = file ? strrchr(file, '.') : NULL;
    g_autofree char *suffix = dot ? g_strconcat(dot, ".", NULL) : NULL;
    for (size_t i = 0; suffix && i < G_N_ELEMENTS(known); i++) {
        if (strstr(known[i].suffixes, suffix))
            return known[i].language;
    }
    return LANGUAGE_UNKNOWN;
}

/* A header has the language of the file that calls into it. */
static Language language_of(const CallPath *path)
{
    for (size_t i = path->site_step; i < path->steps.count && path->steps.at[i].frame.file; i++) {
        Language language = language_of_file(path->steps.at[i].frame.file);
        if (language != LANGUAGE_UNKNOWN)
            return language;
    }
    return LANGUAGE_UNKNOWN;
}

static const ModelLocation *location_at(const Merger *merger, const CallPath *path, size_t depth)
{
    return &ITEM(merger->locations, MergedLocation, path->locations.at[depth])->location;
}

void call_path_append_lines(const Merger *merger, const CallPath *path, size_t from, GString *key)
{
    for (size_t depth = from; depth < path->locations.count; depth++) {
        const ModelLocation *location = location_at(merger, path, depth);
        if (location->frames.count == 0 || location->frames.at[0].line == 0)
            g_string_append_printf(key, " <%s", location->key);
        for (size_t i = 0; i < location->frames.count; i++) {
            const ModelFrame *frame = &location->frames.at[i];
            g_string_append_printf(key, " <%s:%u", frame->file ? frame->file : "", frame->line);
        }
    }
}

static const char *variable_of(const CallPath *path)
{
    return path->given_name ? path->given_name : path->steps.at[path->site_step].use.variable;
}

const char *call_path_object_key(Merger *merger, const CallPath *path, const ModelSite *site)
{
    const CallStep *step = &path->steps.at[path->site_step];
    const char *function = step->frame.function;
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%s %s at %s %s", site_kind_name(site->kind), site->name ? site->name : "",
                    step->frame.file ? step->frame.file : "", step->name);
    if (path->given_name || (variable_of(path) && !merger->options.keep_wrappers))
        g_string_append_printf(key, " as %s", variable_of(path));
    if (function && strchr(function, '<') && !merger->options.keep_wrappers)
        g_string_append_printf(key, " in %s", function);
    if (merger->options.split_stacks)
        call_path_append_lines(merger, path, step->depth, key);
    return model_text(merger->model, key->str);
}

/* A Fortran statement allocates each of its arrays with a call of its own. */
static void append_step(const Merger *merger, const CallPath *path, const CallStep *step,
                        GString *key)
{
    g_string_append_printf(key, " from %s", step->key);
    if (!step->use.variable && language_of_file(step->frame.file) == LANGUAGE_FORTRAN)
        g_string_append_printf(key, " %" G_GINT64_MODIFIER "x",
                               location_at(merger, path, step->depth)->address);
}

const char *call_path_part_key(Merger *merger, const CallPath *path)
{
    const CallStep *site = &path->steps.at[path->site_step];
    if (merger->options.keep_wrappers || path->given_name)
        return NULL;
    g_autoptr(GString) key = g_string_new(site->use.member);
    for (const CallStep *step = path->steps.at; step < site; step++) {
        Np__TrailStep__Handover handover = step->use.handover;
        if (!step->is_skipped && handover != NP__TRAIL_STEP__HANDOVER__WHOLE &&
            (handover == NP__TRAIL_STEP__HANDOVER__UNKNOWN || !site->use.variable ||
             !step->use.variable))
            append_step(merger, path, step, key);
    }
    if (!site->use.variable && language_of_file(site->frame.file) == LANGUAGE_FORTRAN &&
        path->site_step == 0)
        append_step(merger, path, site, key);
    return key->len > 0 ? model_text(merger->model, key->str) : NULL;
}

static void list_wrappers(Model *model, const CallPath *path, ModelSite *site)
{
    site->through.at = model_allocate(model, path->site_step, sizeof(ModelFrame));
    for (const CallStep *step = path->steps.at; step < path->steps.at + path->site_step; step++) {
        if (step->frame.function && step->frame.function == step[1].frame.function)
            continue;
        ModelFrame *frame = &site->through.at[site->through.count++];
        *frame = step->frame;
        frame->function = frame->function ? frame->function : step->name;
    }
}

void call_path_name_site(Model *model, const CallPath *path, bool as_member, ModelSite *site)
{
    const CallStep *step = &path->steps.at[path->site_step];
    site->name = site->name ? site->name : step->name;
    site->frame = step->frame;
    site->module = step->module;
    site->variable = as_member && step->use.member ? step->use.member : variable_of(path);
    site->label =
        site->variable ? model_format(model, "%s (%s)", site->variable, site->name) : site->name;
    site->statement = step->use.statement;
    site->spot = step->use.spot;
    if (as_member && step->use.member)
        site->spot.holder = NP__CALL_SPOT__HOLDER__UNKNOWN;
    site->language = language_of(path);
    site->container = path->container;
    list_wrappers(model, path, site);
}
