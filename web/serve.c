/* numaprof view: the page without its parts, which it then asks for one by one. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "cli/commands/command.h"
#include "web/html.h"
#include "web/parts.h"
#include "web/server.h"

static GBytes *get_part(void *parts, const char *name)
{
    return parts_get(parts, name);
}

/* Under nohup, SIGHUP stays ignored. */
static sigset_t ending_signals(void)
{
    struct sigaction hangup;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

bool web_serve(const Model *model, LoadOptions *load, const WebOptions *options, uint16_t port,
               GError **error)
{
    g_autoptr(Parts) parts = parts_new(model, load, options, error);
    if (!parts)
        return false;

    /* Blocked before the server's thread exists, so that it inherits the mask. */
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    g_autoptr(GBytes) page = html_end(html_begin());
    g_autoptr(Server) server = server_start(port, page, get_part, parts, error);
    if (!server)
        return false;

    port = server_port(server);
    command_say("serving at the address below, whose token keeps other users out. Ctrl-C stops.\n"
                "  From another machine, first run:  ssh -N -L %u:127.0.0.1:%u %s",
                port, port, g_get_host_name());
    if (puts(server_url(server)) == EOF || fflush(stdout) != 0)
        return error_set_errno(error, errno, "cannot print the address");

    int received = 0;
    sigwait(&signals, &received);
    return true;
}
