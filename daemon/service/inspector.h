/* Answers Inspect: the machine, and what the daemon can do on it, found by trying. */
#pragma once

#include "daemon/supervisor/supervisor.h"
#include "proto/session.pb-c.h"

typedef struct Inspector Inspector;

Inspector *inspector_new(Supervisor *supervisor);

/* The result is for message_free(). */
Np__Inspection *inspector_inspect(Inspector *inspector, const Np__Inspect *request, GError **error);

void inspector_free(Inspector *inspector);
