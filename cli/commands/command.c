#include "cli/commands/command.h"

#include <stdio.h>
#include <string.h>

#include "base/safe_text.h"
#include "cli/commands/arguments.h"

bool command_parse(GOptionContext *context, int *argc, char ***argv, GError **error)
{
    *argv = arguments_normalize(context, *argv);
    *argc = (int)g_strv_length(*argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return error_set(error, ERROR_USAGE, "%s.\n  List the options with:  %s --help",
                         cause->message, g_get_prgname());
    if (*argc > 1 && g_str_equal((*argv)[1], "--")) {
        /* The terminating NULL moves too. */
        memmove(*argv + 1, *argv + 2, (size_t)(*argc - 1) * sizeof(char *));
        --*argc;
    }
    return true;
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = safe_text_lines(message);
    fprintf(stderr, "numaprof: %s\n", safe);
}

Client *command_connect(GError **error)
{
    Client *client = client_connect(error);
    if (client && client_warning(client))
        command_say("%s", client_warning(client));
    return client;
}
