#include "analysis/replay/locations.h"

#include <string.h>

#include "analysis/replay/frames.h"

static bool passes_filters(const Replay *replay, uint32_t id)
{
    const AnalysisOptions *options = &replay->options;
    const CatalogLocation *location = catalog_get(replay->run.catalog.locations, id);
    if (!location)
        return !options->module && !options->function;
    const CatalogModule *module = catalog_get(replay->run.catalog.modules, location->module);
    if (options->module && !(module && pattern_matches(options->module, module->facts.path)))
        return false;
    for (size_t i = 0; options->function && i < location->frames.count; i++) {
        if (pattern_matches(options->function, location->frames.at[i].function))
            return true;
    }
    return !options->function;
}

/* A stripped C library has no names for these routines, and the kernel's copies have no location.
 */
static bool is_in_bulk_routine(const Catalog *catalog, uint32_t id)
{
    const CatalogLocation *location = catalog_get(catalog->locations, id);
    const char *function =
        location && location->frames.count > 0 ? location->frames.at[0].function : NULL;
    if (!function)
        return !location_is_users(catalog, id);
    return strstr(function, "memcpy") || strstr(function, "memmove") || strstr(function, "memset");
}

unsigned location_find_traits(Replay *replay, uint32_t location)
{
    GByteArray *known = replay->location_traits;
    while (known->len <= location)
        g_byte_array_append(known, &(guint8){0}, 1);
    known->data[location] =
        LOCATION_KNOWN | (passes_filters(replay, location) ? LOCATION_SELECTED : 0) |
        (location_is_in_agent(&replay->run.catalog, location) ? LOCATION_IN_AGENT : 0) |
        (location_waits(&replay->run.catalog, location) ? LOCATION_WAITS : 0) |
        (is_in_bulk_routine(&replay->run.catalog, location) ? LOCATION_IN_BULK : 0);
    return known->data[location];
}
