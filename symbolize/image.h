/* Works out from Mapping events where a module lies, also where a program has copied its code to
 * huge pages and mapped those over it. */
#pragma once

#include "symbolize/image_map.h"

/* Takes a mapping of the module's code, or one of the start of its file. */
bool image_of(const Module *module, const Np__Event *event, Image *image);

/* Whether the event maps memory that is no ordinary file over a part of a loaded image. */
bool image_has_moved_code(ImageMap *images, const Np__Event *event);

/* A snapshot lists mappings by address. Where events[index] is code that is in no ordinary file,
 * this gives the mapping of the start of the file just below it, whose code it may be; or NULL. */
const Np__Event *image_origin_of_moved_code(Np__Event *const *events, size_t index);
