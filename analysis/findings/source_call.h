/* Writes the placing calls of numaprof.h and its kin, in a site's language and for its variable. */
#pragma once

#include "analysis/model/model.h"

/* Stands in a call for a size that the allocating statement does not show. */
#define SIZE_PLACEHOLDER "BYTES"

/* A line to add after the site's statement, with a comment that says so, for g_free(). `function`
 * is such as "interleave", and `nodes` is such as "0,1" or NULL. Returns NULL where the profile
 * does not show how the source reaches the block. */
char *source_call(const ModelSite *site, const char *function, const char *nodes);

/* Code with a comment such as "before app.c:12", for g_free(). */
char *source_line(const ModelSite *site, const char *code, const char *where, uint32_t line);

/* What a file needs before it can make the calls. */
const char *source_import(Language language);

/* What the project needs beside that line, as a sentence, or NULL. */
const char *source_requirement(Language language);

/* What releases the site's blocks, such as "free()", or NULL where that is unknown or automatic. */
const char *source_release(const ModelSite *site);
