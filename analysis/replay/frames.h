/* Finds the user's frames among those of allocators and libraries, by the roles in the profile. */
#pragma once

#include "analysis/replay/catalog.h"

typedef struct {
    const CatalogLocation *location; /* NULL for none */
    const CatalogModule *module;     /* NULL for none */
    ModelFrame frame;
    size_t depth; /* of the location in the stack */
} Caller;

bool frame_is_library(const ModelFrame *frame);

/* Whether the location has a frame of the user's, or is in the user's module and has no frames. */
bool location_is_users(const Catalog *catalog, uint32_t id);

/* The module may be NULL. */
bool frame_is_users(const ModelFrame *frame, const ModelModule *module);

bool location_is_in_agent(const Catalog *catalog, uint32_t id);

/* Whether a thread at this location is spinning on a lock, a barrier or a message. */
bool location_waits(const Catalog *catalog, uint32_t id);

/* The innermost frame of the inline chain that is the user's, or else the innermost. */
ModelFrame frames_access_site(const CatalogLocation *location);

/* The user's line in an allocation's stack. Where all of it is the runtime's, the first caller
 * that is not itself an allocator. `skip` may be NULL. */
Caller frames_allocation_site(const Catalog *catalog, const CatalogStack *stack, GRegex *skip);

/* Whether the pattern matches the text, which may be NULL or invalid UTF-8. */
bool pattern_matches(GRegex *pattern, const char *text);
