#include "cli/commands/live_recording.h"

#include "cli/commands/command.h"
#include "cli/recording/run_facts.h"

Recording *live_recording_start(const Np__Start *start, GError **error)
{
    g_autoptr(Recording) recording = recording_new();
    Client *client = command_connect(error);
    if (!client || !recording_start(recording, client, start, -1, error))
        return NULL;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.run = run_of_process(start->pid);
    catalog.run->start_ns = recording_tally(recording)->start_ns;
    recording_add_catalog(recording, &catalog);
    message_free(catalog.run);
    return g_steal_pointer(&recording);
}
