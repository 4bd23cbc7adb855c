/* cmocka with the headers that it needs first, and assertions on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <string.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* cmocka leaves a failed test by longjmp, which the static analyzer cannot see. */
#define require(condition)                        \
    do {                                          \
        if (!(condition)) {                       \
            fail_msg("not true: %s", #condition); \
            __builtin_unreachable();              \
        }                                         \
    } while (0)

static inline void assert_no_error(const GError *error)
{
    if (error)
        fail_msg("unexpected error: %s", error->message);
}

static inline void assert_error_says(const GError *error, const char *part)
{
    if (!error || !strstr(error->message, part))
        fail_msg("expected an error with \"%s\", got: %s", part, error ? error->message : "none");
}
