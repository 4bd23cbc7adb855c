#include "cli/recording/install_paths.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "config.h"

/* Where `directory` is once INSTALL_BINDIR has become `here`. */
static char *relocate(const char *here, const char *directory, const char *name)
{
    g_autofree char *ancestor = g_strdup(INSTALL_BINDIR);
    g_autoptr(GString) path = g_string_new(here);
    size_t length = strlen(ancestor);
    while (length > 0 && (strncmp(ancestor, directory, length) != 0 ||
                          (directory[length] != '/' && directory[length] != '\0'))) {
        const char *slash = memrchr(ancestor, '/', length);
        length = slash ? (size_t)(slash - ancestor) : 0;
        g_string_append(path, "/..");
    }
    g_string_append_printf(path, "/%s/%s", directory + length, name);
    return g_canonicalize_filename(path->str, "/");
}

static char *find(const char *name, const char *installed_in, const char *built_in, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *here = self ? g_path_get_dirname(self) : g_strdup(INSTALL_BINDIR);
    g_autofree char *beside = relocate(here, installed_in, name);
    g_autofree char *built = g_build_filename(here, "..", built_in, name, NULL);
    g_autofree char *installed = g_build_filename(installed_in, name, NULL);
    const char *candidates[] = {built, beside, installed};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (access(candidates[i], F_OK) == 0)
            return g_canonicalize_filename(candidates[i], "/");
    }
    error_set(error, ERROR_NOT_FOUND,
              "cannot find %s: it belongs at %s.\n"
              "  Install numaprof again, or move its whole prefix and not only the program.",
              name, beside);
    return NULL;
}

char *install_find_daemon(GError **error)
{
    return find("numaprofd", INSTALL_SBINDIR, "daemon", error);
}

char *install_find_agent(GError **error)
{
    return find("libnumaprof-agent.so", INSTALL_AGENTDIR, "collector/agent", error);
}
