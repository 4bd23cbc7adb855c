/* What we use of GLib 2.70 and 2.72. meson includes this in every file where GLib is older, as on
 * RHEL 9. */
#pragma once

#include <glib.h>

#if !GLIB_CHECK_VERSION(2, 70, 0)
#define G_OPTION_ENTRY_NULL \
    {                       \
        NULL                \
    }

static inline int g_steal_fd(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}
#endif

#if !GLIB_CHECK_VERSION(2, 72, 0)
static inline const char *g_get_user_state_dir(void)
{
    const char *chosen = g_getenv("XDG_STATE_HOME");
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".local", "state", NULL);
    return chosen && *chosen ? chosen : g_intern_string(usual);
}
#endif
