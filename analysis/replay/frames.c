#include "analysis/replay/frames.h"

static bool frame_is_allocator(const ModelFrame *frame)
{
    return frame->role == NP__ROLE__ALLOCATOR;
}

bool frame_is_library(const ModelFrame *frame)
{
    return frame->role == NP__ROLE__SYSTEM || frame_is_allocator(frame);
}

bool location_is_users(const Catalog *catalog, uint32_t id)
{
    const CatalogLocation *location = catalog_get(catalog->locations, id);
    if (!location)
        return false;
    const CatalogModule *module = catalog_get(catalog->modules, location->module);
    ModelFrame frame = frames_access_site(location);
    return !(module && module->facts.is_system) && !frame_is_library(&frame);
}

bool frame_is_users(const ModelFrame *frame, const ModelModule *module)
{
    return !(module && module->is_system) && !frame_is_library(frame);
}

bool location_is_in_agent(const Catalog *catalog, uint32_t id)
{
    const CatalogLocation *location = catalog_get(catalog->locations, id);
    const CatalogModule *module = location ? catalog_get(catalog->modules, location->module) : NULL;
    return module && module->is_agent;
}

bool location_waits(const Catalog *catalog, uint32_t id)
{
    const CatalogLocation *location = catalog_get(catalog->locations, id);
    if (!location)
        return false;
    if (location->activity != NP__ACTIVITY__UNSPECIFIED)
        return location->activity == NP__ACTIVITY__WAITING;
    const CatalogModule *module = catalog_get(catalog->modules, location->module);
    return module && module->facts.waits;
}

bool pattern_matches(GRegex *pattern, const char *text)
{
    if (!text)
        return false;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_match(pattern, valid, 0, NULL);
}

ModelFrame frames_access_site(const CatalogLocation *location)
{
    for (size_t i = 0; i < location->frames.count; i++) {
        if (!frame_is_library(&location->frames.at[i]))
            return location->frames.at[i];
    }
    return location->frames.count > 0 ? location->frames.at[0] : (ModelFrame){0};
}

Caller frames_allocation_site(const Catalog *catalog, const CatalogStack *stack, GRegex *skip)
{
    Caller best = {0};
    int best_merit = 0;
    for (size_t depth = 0; stack && depth < stack->depth; depth++) {
        const CatalogLocation *location = catalog_get(catalog->locations, stack->locations[depth]);
        if (!location)
            continue;
        const CatalogModule *module = catalog_get(catalog->modules, location->module);
        for (size_t i = 0; i < MAX(location->frames.count, 1); i++) {
            Caller caller = {location, module, {0}, depth};
            if (i < location->frames.count)
                caller.frame = location->frames.at[i];
            bool is_users = frame_is_users(&caller.frame, module ? &module->facts : NULL);
            if (is_users && !(skip && pattern_matches(skip, caller.frame.function)))
                return caller;
            int merit = is_users ? 3 : (frame_is_allocator(&caller.frame) ? 1 : 2);
            /* Of a stack that holds only skipped wrappers, the outermost says most. */
            if (merit > best_merit || is_users) {
                best = caller;
                best_merit = merit;
            }
        }
    }
    return best;
}
