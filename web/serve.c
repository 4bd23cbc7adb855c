/* numaprof view: the page without its parts, which it then asks for one by one. */
#include <signal.h>

#include "web/html.h"
#include "web/page_server.h"
#include "web/parts.h"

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

bool web_serve(const WebContent *content, uint16_t port, WebAnnounceFn *announce, GError **error)
{
    g_autoptr(Parts) parts = parts_new(content, error);
    if (!parts)
        return false;

    /* Blocked before the server's thread exists, so that it inherits the mask. */
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    g_autoptr(GBytes) page = html_end(html_begin());
    g_autoptr(PageServer) server = page_server_start(port, page, get_part, parts, error);
    if (!server || !announce(page_server_url(server), page_server_port(server), error))
        return false;

    int received = 0;
    sigwait(&signals, &received);
    return true;
}
