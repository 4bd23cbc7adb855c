/* The tokens of the source files that frames name, where those are what was compiled. */
#pragma once

#include "symbolize/dwarf_index.h"
#include "symbolize/naming/tokens.h"

typedef struct Sources Sources;

Sources *sources_new(void);

/* NULL where the frame's file is missing, changed after the binary was built, or does not have the
 * frame's function. The result lasts until the next call. */
const Tokens *sources_get(Sources *sources, const SourceFrame *frame, const Binary *binary);

/* The first file that was newer than its binary, or NULL. */
const char *sources_first_newer(const Sources *sources);

void sources_free(Sources *sources);
