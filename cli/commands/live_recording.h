/* What top and apply share: a recording of running processes that goes to no file. */
#pragma once

#include "cli/recording/recording.h"

/* Connects and starts. */
Recording *live_recording_start(const Np__Start *start, GError **error);
