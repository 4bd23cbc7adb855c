/* numaprof view: serves the web view on loopback. */
#include <errno.h>
#include <stdio.h>

#include "cli/commands/command.h"
#include "cli/commands/page_source.h"

static bool announce(const char *url, uint16_t port, GError **error)
{
    command_say("serving at the address below, whose token keeps other users out. Ctrl-C stops.\n"
                "  From another machine, first run:  ssh -N -L %u:127.0.0.1:%u %s",
                port, port, g_get_host_name());
    return (puts(url) != EOF && fflush(stdout) == 0) ||
           error_set_errno(error, errno, "cannot print the address");
}

int command_view(int argc, char **argv, GError **error)
{
    int port = 0;
    const GOptionEntry entries[] = {
        {"port", 'p', 0, G_OPTION_ARG_INT, &port, "Listen on this port (default: any free one)",
         "PORT"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(LoadOptions) load = load_options_new();
    g_auto(WebOptions) web = {0};
    g_autoptr(GOptionContext) context = g_option_context_new("[FILE...]");

    g_option_context_set_summary(context,
                                 "Explore profiles in a browser. Several files are merged, as the "
                                 "ranks of one job.");
    g_option_context_add_main_entries(context, entries, NULL);
    web_options_add_to(&web, context);
    load_options_add_to(load, context);
    if (!command_parse(context, &argc, &argv, error))
        return 1;
    if (port < 0 || port > UINT16_MAX) {
        error_set(error, ERROR_USAGE, "--port takes a number from 0 to 65535, not %d.", port);
        return 1;
    }
    if (!web_check_available(error))
        return 1;

    g_auto(PageSource) source = {0};
    return !(page_source_load(&source, load, &web, argv + 1, (size_t)argc - 1, error) &&
             web_serve(&source.content, port, announce, error));
}
