/* Rewrites options as people type them into the form that GOption reads. */
#pragma once

#include <glib.h>

/* Parts a short option from its value, so that -F1000 and -qoFILE work as with getopt, and puts the
 * values of --format and its like in lower case. A command to be run is left as it is. The result
 * ends with NULL, and lasts as long as the program, like argv. */
char **arguments_normalize(GOptionContext *context, char **argv);
