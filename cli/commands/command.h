/* What a subcommand provides, and the helpers that all of them share. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/error.h"
#include "cli/recording/client.h"

/* argv[0] is the subcommand's name. Returns the exit status, or sets the error, which main()
 * prints and turns into status 1, or 2 for ERROR_USAGE. */
typedef int CommandFn(int argc, char **argv, GError **error);

CommandFn command_annotate, command_apply, command_attach, command_diff, command_doctor,
    command_dump, command_export, command_import, command_plan, command_record, command_report,
    command_run, command_top, command_tune, command_view;

/* Parses the options, and leaves the operands from argv[1] on, without a leading "--". */
bool command_parse(GOptionContext *context, int *argc, char ***argv, GError **error);

/* Prints "numaprof: ", the message with control characters made visible, and a newline, to
 * stderr. */
void command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* client_connect(), with its warning passed on to the user. */
Client *command_connect(GError **error);
