#include "cli/recording/agent/preload.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "collector/agent/layout.h"

char *preload_entry_for(const char *library_path, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(library_path, NULL);
    if (access(path, R_OK) < 0) {
        error_set_errno(error, errno, "cannot read the agent %s", path);
        return NULL;
    }
    if (strpbrk(path, " :")) {
        error_set(error, ERROR_UNSUPPORTED,
                  "cannot load the agent %s: LD_PRELOAD takes no path with a space or a colon.\n"
                  "  Install numaprof under another prefix.",
                  path);
        return NULL;
    }
    /* collector/agent/x86/meson.build explains these folders, which a build tree lacks. */
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *native = g_build_filename(folder, "x86_64", name, NULL);
    return access(native, R_OK) == 0 ? g_build_filename(folder, AGENT_PLATFORM_FOLDER, name, NULL)
                                     : g_steal_pointer(&path);
}

static char **prepend(char **environment, const char *name, const char *value)
{
    const char *old = g_environ_getenv(environment, name);
    g_autofree char *both = g_strjoin(":", value, old && *old ? old : NULL, NULL);
    return g_environ_setenv(environment, name, both, true);
}

/* A filter that numaprof itself runs under, as in a container, allows more than the agent needs. */
static char *describe_own_filters(void)
{
    g_autofree char *status = NULL;
    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(status ? status : "", "\n", -1);
    uint64_t count = 0;
    for (char **line = lines; *line; line++)
        agent_count_filters(*line, &count);
    return g_strdup_printf("%0*x%0*d", AGENT_SECCOMP_COUNT_DIGITS, (unsigned)count,
                           AGENT_SECCOMP_CALL_DIGITS, 0);
}

char **preload_environment(const char *entry, char **environment)
{
    const char *loaded = g_environ_getenv(environment, "LD_PRELOAD");
    if (loaded && g_str_has_prefix(loaded, entry))
        return environment;
    environment = prepend(environment, "LD_PRELOAD", entry);
    g_autofree char *filters = describe_own_filters();
    environment = g_environ_setenv(environment, AGENT_SECCOMP_VARIABLE, filters, true);
    /* A program built with AddressSanitizer would refuse to start behind another library. */
    return prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
