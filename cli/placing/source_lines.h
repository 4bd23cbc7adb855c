/* Follows a statement through edits of its source file. */
#pragma once

#include "cli/placing/plan.h"

/* The lines of a source file, without their indentation. NULL where the file cannot be read, or
 * has changed since `built_unix_ns`, which may be 0. */
char **source_lines_read(const char *path, uint64_t built_unix_ns);

/* Line 1 is the first. NULL for a line that is not there, and where `lines` is NULL. */
const char *source_lines_at(char **lines, uint32_t line);

/* The line nearest to `expected` that holds the site's statement. Without one, `expected` if that
 * still names the site's variable, or else 0. With nothing to go by, `expected`. */
uint32_t source_lines_find(char **lines, const PlanSite *site, uint32_t expected);
