/* One recording, from the daemon's socket and the agent's rings to a sink, named and in order. */
#pragma once

#include <poll.h>

#include "cli/recording/client.h"
#include "cli/recording/recording_tally.h"

typedef struct Recording Recording;

Recording *recording_new(void);

/* Takes the environment for a command, and returns it with what loads the agent. Where that cannot
 * be done, the recording goes on without, and `*warning` gets a sentence for the user and for
 * g_free(), which the profile keeps as a note. */
char **recording_add_agent(Recording *recording, char **environment, char **warning);

/* In place of that, notes that the user has turned the agent off. */
void recording_do_without_agent(Recording *recording);

/* Takes the client, also on failure. Passes `fd` along unless it is -1. */
bool recording_start(Recording *recording, Client *client, const Np__Start *start, int fd,
                     GError **error);

/* After the start: leaves out the samples and the CPU time of so long from then. */
void recording_set_delay(Recording *recording, uint64_t delay_ns);

void recording_add_catalog(Recording *recording, const Np__Catalog *catalog);

#define RECORDING_MAX_WAKERS 4

/* Waits a moment, or until one of `wakers` is ready, and takes in what has come. About twice a
 * second it hands that to the sink. After a failure only recording_drain() makes sense. */
bool recording_step(Recording *recording, const RecordSink *sink, struct pollfd *wakers,
                    size_t waker_count, GError **error);

/* Hands the sink what is in order so far, ahead of time. */
bool recording_flush(Recording *recording, const RecordSink *sink, GError **error);

/* Asks the daemon to finish. Keep stepping until it has. */
void recording_stop(Recording *recording);

/* NULL until the daemon has sent its last record. */
const Np__Finished *recording_finished(const Recording *recording);

/* Hands the sink all that is left, and the symbols that are still to come. */
bool recording_drain(Recording *recording, const RecordSink *sink, GError **error);

const RecordingTally *recording_tally(const Recording *recording);

void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)
