/* What doctor found: a list of checks, each with a status and, where it has one, a fix. */
#pragma once

#include <glib.h>

typedef enum {
    CHECK_OK,
    CHECK_NOTE, /* worth knowing when reading a profile, or a thing that this machine lacks */
    CHECK_PROBLEM,
} CheckStatus;

typedef struct {
    char *name; /* stable, such as "numa-balancing" */
    CheckStatus status;
    char *detail;
    char *fix; /* one or more lines, or NULL */
} Check;

/* A list of Check. */
GPtrArray *checks_new(void);

/* As in an error message, the text's first line is the detail, and any others are the fix. */
void checks_add(GPtrArray *checks, const char *name, CheckStatus status, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

size_t checks_count(const GPtrArray *checks, CheckStatus status);

const char *check_status_name(CheckStatus status);
