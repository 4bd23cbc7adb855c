/* The service's log: lines on stderr, with priorities where that is the journal. */
#pragma once

#include <glib.h>
#include <syslog.h>

/* Control characters are replaced, since a line may quote a client. */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);
