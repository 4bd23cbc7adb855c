/* numaprofd: the service, a private daemon for one client, or a worker of either. */
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/descriptors.h"
#include "base/error.h"
#include "base/owned_fd.h"
#include "config.h"
#include "daemon/service/listener.h"
#include "daemon/service/log.h"
#include "daemon/supervisor/malloc_tuning.h"
#include "daemon/supervisor/worker_process.h"
#include "daemon/worker/feed_entry.h"
#include "daemon/worker/worker.h"

#define SETTINGS_PATH INSTALL_SYSCONFDIR "/numaprof/numaprofd.conf"
#define WIND_DOWN_MS 5000

typedef struct {
    char *socket_path;
    char *settings_path;
    int client_fd;
    gboolean check_settings;
    gboolean version;
} Options;

static bool parse_options(Options *options, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &options->socket_path,
         "Listen here, not on systemd's socket or the usual one", "PATH"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &options->settings_path,
         "Read this file, not " SETTINGS_PATH, "FILE"},
        {"check-config", 0, 0, G_OPTION_ARG_NONE, &options->check_settings,
         "Only check the configuration file", NULL},
        {"client-fd", 0, 0, G_OPTION_ARG_INT, &options->client_fd,
         "Be a private daemon: serve this connected socket, and exit", "N"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Records NUMA memory profiles for numaprof.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &failure))
        return error_set(error, ERROR_USAGE, "%s; see numaprofd --help", failure->message);
    if (argc > 1)
        return error_set(error, ERROR_USAGE, "unexpected argument %s", argv[1]);
    if (options->client_fd >= 0 &&
        (options->socket_path || options->settings_path || options->check_settings))
        return error_set(error, ERROR_USAGE, "--client-fd goes with no other option");
    return true;
}

static gboolean raise_flag(void *flag)
{
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

static void catch_signals(bool *interrupted)
{
    g_unix_signal_add(SIGTERM, raise_flag, interrupted);
    g_unix_signal_add(SIGINT, raise_flag, interrupted);
}

static void serve(Server *server, bool until_empty, const bool *interrupted)
{
    while (!*interrupted && (!until_empty || server_client_count(server) > 0))
        g_main_context_iteration(NULL, true);
}

static void wind_down(Server *server)
{
    bool too_late = false;
    guint timer = g_timeout_add(WIND_DOWN_MS, raise_flag, &too_late);
    server_wind_down(server);
    serve(server, true, &too_late);
    g_source_remove(timer);
}

static bool run_private(int client_fd, bool *interrupted, GError **error)
{
    struct stat file;
    if (fstat(client_fd, &file) != 0 || !S_ISSOCK(file.st_mode))
        return error_set(error, ERROR_USAGE, "descriptor %d is not a socket", client_fd);

    /* Whoever waits for the end of one of the client's pipes must not wait for this process. */
    g_auto(OwnedFd) first = STDERR_FILENO + 1;
    dup2(client_fd, first);
    fcntl(first, F_SETFD, FD_CLOEXEC);
    fd_close_from(first + 1);
    fd_replace_with_null(STDIN_FILENO);
    fd_replace_with_null(STDOUT_FILENO);
    if (fd_has_waiting_reader(STDERR_FILENO) && !g_getenv("G_MESSAGES_DEBUG"))
        fd_replace_with_null(STDERR_FILENO);
    catch_signals(interrupted); /* not sooner, since it opens descriptors */

    Settings settings = settings_for_private_daemon();
    g_autoptr(Supervisor) supervisor = supervisor_new(&settings, false);
    g_autoptr(Server) server = server_new(supervisor);
    server_add_client(server, g_steal_fd(&first));
    serve(server, true, interrupted);
    wind_down(server);
    fd_replace_with_null(STDERR_FILENO);
    return true;
}

static gboolean feed_watchdog(void *data G_GNUC_UNUSED)
{
    sd_notify(false, "WATCHDOG=1");
    return G_SOURCE_CONTINUE;
}

static void prepare_probes(Supervisor *supervisor)
{
    const GError *no_probes = kernel_probes_failure(supervisor->probes);
    g_autoptr(GError) no_memory = NULL;
    if (no_probes)
        log_line(LOG_WARNING, "recordings will do without eBPF: %s", no_probes->message);
    else if (supervisor->settings.remember_mappings &&
             !kernel_probes_remember_mappings(supervisor->probes, &no_memory))
        log_line(LOG_WARNING, "allocation sites will not be remembered: %s", no_memory->message);
}

static bool run_service(const Options *options, bool *interrupted, GError **error)
{
    Settings settings = settings_for_service();
    const char *path = options->settings_path ? options->settings_path : SETTINGS_PATH;
    bool use_defaults = !options->settings_path && access(path, F_OK) != 0 && errno == ENOENT;
    if (!use_defaults && !settings_load(&settings, path, error))
        return false;
    if (options->check_settings)
        return true;
    if (geteuid() != 0)
        return error_set(error, ERROR_PERMISSION,
                         "the service needs root. Without it, numaprof starts a private daemon "
                         "by itself.");

    catch_signals(interrupted);
    g_autoptr(Supervisor) supervisor = supervisor_new(&settings, true);
    if (!machine_cache_get(&supervisor->machine, error) || !supervisor_router(supervisor, error))
        return false;
    prepare_probes(supervisor);
    malloc_release_buffers();
    g_autoptr(Server) server = server_new(supervisor);
    g_autoptr(Listener) listener = listener_new(options->socket_path, server, error);
    if (!listener)
        return false;

    uint64_t watchdog_us;
    if (sd_watchdog_enabled(true, &watchdog_us) > 0)
        g_timeout_add((guint)(watchdog_us / 3000), feed_watchdog, NULL);
    log_line(LOG_INFO, "version " NUMAPROF_VERSION " is ready");
    sd_notify(false, "READY=1");
    serve(server, false, interrupted);

    sd_notify(false, "STOPPING=1");
    g_clear_pointer(&listener, listener_free);
    wind_down(server);
    return true;
}

static bool prepare_process(GError **error)
{
    if (getauxval(AT_SECURE) && getuid() != 0)
        return error_set(error, ERROR_PERMISSION,
                         "numaprofd must not be setuid or have file capabilities: it would give "
                         "them to any caller. Run it as a service instead.");
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (!self || strtol(self, NULL, 10) != getpid())
        return error_set(error, ERROR_UNSUPPORTED,
                         "/proc is missing, or belongs to another pid namespace. Mount it anew, "
                         "as unshare --mount-proc does.");
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    malloc_keep_buffers();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would hide the workers' exits */
    return true;
}

static bool run(int argc, char **argv, Options *options, GError **error)
{
    static bool interrupted;
    if (!prepare_process(error))
        return false;
    if (argc == 2 && strcmp(argv[1], WORKER_OPTION) == 0) {
        fd_close_from(WORKER_CLIENT_FD + 1); /* whatever the daemon itself inherited */
        return worker_run(error);
    }
    if (!parse_options(options, argc, argv, error))
        return false;
    if (options->version) {
        puts("numaprofd " NUMAPROF_VERSION);
        return true;
    }
    return options->client_fd >= 0 ? run_private(options->client_fd, &interrupted, error)
                                   : run_service(options, &interrupted, error);
}

int main(int argc, char **argv)
{
    g_set_prgname("numaprofd");
    g_log_writer_default_set_use_stderr(true); /* for G_MESSAGES_DEBUG */
    Options options = {.client_fd = -1};
    g_autoptr(GError) error = NULL;
    bool succeeded = run(argc, argv, &options, &error);
    g_free(options.socket_path);
    g_free(options.settings_path);
    if (succeeded)
        return EXIT_SUCCESS;
    log_line(LOG_ERR, "%s", error->message);
    return g_error_matches(error, NUMAPROF_ERROR, ERROR_USAGE) ? 2 : EXIT_FAILURE;
}
