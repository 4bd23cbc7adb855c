/* The one error domain. A message gives the cause, then the fix on lines indented by two. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The numbers travel on the socket, so they never change. */
typedef enum {
    ERROR_FAILED = 0,
    ERROR_USAGE = 1, /* the command line is wrong: exit status 2 */
    ERROR_PERMISSION = 2,
    ERROR_NOT_FOUND = 3,
    ERROR_UNSUPPORTED = 4,
    ERROR_LIMIT = 5,
    ERROR_DAMAGED = 6,
    ERROR_IO = 7,
    ERROR_PROTOCOL = 8,
} ErrorCode;

#define NUMAPROF_ERROR (numaprof_error_quark())
GQuark numaprof_error_quark(void);

/* Sets the error and returns false, for `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same, with ": " and the text of `errnum` appended, and the code that suits it. */
bool error_set_errno(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
