#include "cli/recording/recording.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/recording/agent/agent_link.h"
#include "cli/recording/delay.h"
#include "cli/recording/install_paths.h"
#include "cli/recording/node_links.h"
#include "cli/recording/touch_stacks.h"
#include "proto/batch_codec.h"
#include "symbolize/classify.h"

#define FLUSH_EVERY_NS (500 * NS_PER_MS)
#define READ_AT_MOST_NS (10 * NS_PER_MS) /* before the agent's rings get their turn */

enum {
    AGENT_POLL_MS = 10,
    IDLE_POLL_MS = 100,
    FLUSH_AT_RECORDS = 500000,
    STOP_TIMEOUT_S = 30,
};

struct Recording {
    Sequencer *sequencer;
    Resolver *resolver;
    AgentLink *agent;
    Client *client;
    BatchCodec *codec;
    GPtrArray *events;      /* of the batch at hand */
    GPtrArray *late_events; /* for delay_apply() */
    uint64_t delay_end_ns;
    Np__Finished *finished;
    RecordingTally tally;
    uint64_t watermark_ns;
    uint64_t flushed_ns;
    uint64_t heard_ns;
    bool stopping;
};

Recording *recording_new(void)
{
    Recording *recording = g_new0(Recording, 1);
    recording->sequencer = sequencer_new();
    recording->resolver = resolver_new(recording->sequencer, true);
    recording->codec = batch_codec_new();
    recording->events = g_ptr_array_new();
    recording->late_events = g_ptr_array_new();
    recording_tally_init(&recording->tally);
    return recording;
}

static char *note_missing_agent(Recording *recording, const char *cause)
{
    char *text = g_strdup_printf(
        "Heap blocks are named only where they have a mapping of their own: %s", cause);
    sequencer_add_note(recording->sequencer, "agent-missing", text, 0);
    return text;
}

void recording_do_without_agent(Recording *recording)
{
    g_free(note_missing_agent(recording, "the recording was made with --no-agent."));
}

char **recording_add_agent(Recording *recording, char **environment, char **warning)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = install_find_agent(&error);
    if (path)
        recording->agent = agent_link_new(path, recording->resolver, recording->sequencer, &error);
    if (recording->agent)
        return agent_link_environment(recording->agent, environment);
    *warning = note_missing_agent(recording, error->message);
    return environment;
}

bool recording_start(Recording *recording, Client *client, const Np__Start *start, int fd,
                     GError **error)
{
    recording->client = client;
    resolver_keep_root(recording->resolver, start->pid);
    Np__Request request = NP__REQUEST__INIT;
    request.what_case = NP__REQUEST__WHAT_START;
    request.start = (Np__Start *)start;
    const Np__Reply *reply = client_ask(client, &request, fd, NP__REPLY__WHAT_STARTED, error);
    if (!reply)
        return false;
    recording->tally.start_ns = reply->started->time_ns;
    return true;
}

void recording_set_delay(Recording *recording, uint64_t delay_ns)
{
    recording->delay_end_ns = delay_ns ? recording->tally.start_ns + MIN(delay_ns, INT64_MAX) : 0;
}

/* The daemon describes the machine, and the user's own files hold what doctor measured on it. */
static void add_with_links(Recording *recording, const Np__Catalog *catalog)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) links = node_links_load(catalog->machine, &error);
    Np__Machine machine = *catalog->machine;
    Np__Catalog completed = *catalog;
    completed.machine = &machine;
    if (links) {
        machine.links = (Np__NodeLink **)links->pdata;
        machine.n_links = links->len;
    } else {
        sequencer_add_note(recording->sequencer, "links-unusable",
                           g_strdelimit(error->message, "\n", ' '), 0);
    }
    sequencer_add_catalog(recording->sequencer, &completed);
}

void recording_add_catalog(Recording *recording, const Np__Catalog *catalog)
{
    recording_tally_learn_machine(&recording->tally, catalog);
    if (catalog->machine)
        add_with_links(recording, catalog);
    else
        sequencer_add_catalog(recording->sequencer, catalog);
}

/* The agent knows the same allocations better than the kernel's saved stacks do. */
static void leave_out_covered_stacks(Recording *recording, Batch *batch)
{
    g_ptr_array_set_size(recording->events, 0);
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++) {
        Np__Event *event = batch->events[i];
        if (!is_stack_of_allocation(event) ||
            !agent_link_covers(recording->agent, event->pid, event->time_ns))
            g_ptr_array_add(recording->events, event);
    }
    batch->events = (Np__Event **)recording->events->pdata;
    batch->count[RECORD_EVENT] = recording->events->len;
}

static bool take_batch(Recording *recording, const Np__Batch *message, GError **error)
{
    const Batch *batch = batch_codec_decode(recording->codec, message, error);
    if (!batch)
        return false;
    Batch after_delay = delay_apply(batch, recording->delay_end_ns, recording->late_events);
    batch = &after_delay;
    recording_tally_add_samples(&recording->tally, batch);
    recording->watermark_ns = MAX(recording->watermark_ns, batch->watermark_ns);
    RecordSink resolver = resolver_sink(recording->resolver);
    if (!recording->agent)
        return resolver.batch(resolver.context, batch, error);

    /* Naming a sample's small block needs the modules, so the samples go in after the rest. */
    agent_link_poll(recording->agent);
    agent_link_observe(recording->agent, batch);
    Batch rest = *batch;
    rest.count[RECORD_SAMPLE] = 0;
    leave_out_covered_stacks(recording, &rest);
    if (!resolver.batch(resolver.context, &rest, error))
        return false;
    Batch samples = {.count[RECORD_SAMPLE] = batch->count[RECORD_SAMPLE]};
    samples.samples = batch->samples;
    agent_link_name_samples(recording->agent, samples.samples, samples.count[RECORD_SAMPLE]);
    agent_link_flush(recording->agent, recording->watermark_ns);
    return resolver.batch(resolver.context, &samples, error);
}

static bool take_replies(Recording *recording, GError **error)
{
    uint64_t until_ns = clock_now_ns() + READ_AT_MOST_NS;
    do {
        const Np__Reply *reply;
        if (!client_receive(recording->client, &reply, error))
            return false;
        if (!reply)
            break;
        if (reply->what_case == NP__REPLY__WHAT_CATALOG)
            recording_add_catalog(recording, reply->catalog);
        if (reply->what_case == NP__REPLY__WHAT_FINISHED)
            recording->finished = message_copy(&reply->finished->base);
        if (reply->what_case == NP__REPLY__WHAT_BATCH &&
            !take_batch(recording, reply->batch, error))
            return false;
        recording->heard_ns = clock_now_ns();
    } while (!recording->finished && recording->heard_ns < until_ns);
    resolver_collect(recording->resolver, false);
    return true;
}

/* Events are counted on their way out, where those of the agent have joined the daemon's. */
typedef struct {
    Recording *recording;
    RecordSink next;
} EventCounter;

static bool pass_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    const EventCounter *counter = context;
    return counter->next.catalog(counter->next.context, catalog, error);
}

static bool count_events(void *context, const Batch *batch, GError **error)
{
    const EventCounter *counter = context;
    Recording *recording = counter->recording;
    recording_tally_add_events(&recording->tally, batch);
    if (recording->agent)
        recording_tally_add_agent_time(&recording->tally, batch, recording->resolver);
    return counter->next.batch(counter->next.context, batch, error);
}

static bool hand_on(Recording *recording, uint64_t watermark_ns, const RecordSink *sink,
                    GError **error)
{
    EventCounter counter = {recording, classify_sink(sink)};
    RecordSink counted = {pass_catalog, count_events, &counter};
    return sequencer_flush(recording->sequencer, watermark_ns, &counted, error);
}

bool recording_flush(Recording *recording, const RecordSink *sink, GError **error)
{
    recording->flushed_ns = clock_now_ns();
    resolver_collect(recording->resolver, false);
    resolver_forget(recording->resolver, recording->watermark_ns);
    return hand_on(recording, recording->watermark_ns, sink, error);
}

static bool flush_is_due(const Recording *recording)
{
    return clock_now_ns() - recording->flushed_ns >= FLUSH_EVERY_NS ||
           sequencer_pending(recording->sequencer) >= FLUSH_AT_RECORDS;
}

bool recording_step(Recording *recording, const RecordSink *sink, struct pollfd *wakers,
                    size_t waker_count, GError **error)
{
    g_assert(waker_count <= RECORDING_MAX_WAKERS && !recording->finished);
    AgentLink *agent = recording->agent;
    struct pollfd fds[1 + RECORDING_MAX_WAKERS] = {
        {.fd = client_fd(recording->client), .events = POLLIN},
    };
    for (size_t i = 0; i < waker_count; i++)
        fds[1 + i] = (struct pollfd){.fd = wakers[i].fd, .events = wakers[i].events};
    poll(fds, 1 + waker_count, agent && agent_link_is_busy(agent) ? AGENT_POLL_MS : IDLE_POLL_MS);
    for (size_t i = 0; i < waker_count; i++)
        wakers[i].revents = fds[1 + i].revents;

    if (agent)
        agent_link_poll(agent);
    if (fds[0].revents) {
        if (!take_replies(recording, error))
            return false;
    } else if (recording->stopping &&
               clock_now_ns() - recording->heard_ns > STOP_TIMEOUT_S * NS_PER_S) {
        return error_set(error, ERROR_IO, "numaprofd did not finish within %d s.", STOP_TIMEOUT_S);
    }
    if (recording->finished && recording->finished->failed)
        return error_set(error, ERROR_FAILED, "numaprofd could not go on: %s",
                         recording->finished->reason);
    return !flush_is_due(recording) || recording_flush(recording, sink, error);
}

void recording_stop(Recording *recording)
{
    if (recording->stopping)
        return;
    recording->stopping = true;
    recording->heard_ns = clock_now_ns();
    Np__Stop stop = NP__STOP__INIT;
    Np__Request request = NP__REQUEST__INIT;
    request.what_case = NP__REQUEST__WHAT_STOP;
    request.stop = &stop;
    /* The daemon may have finished and hung up already, which reading will tell. */
    client_send(recording->client, &request, -1, NULL);
}

const Np__Finished *recording_finished(const Recording *recording)
{
    return recording->finished;
}

bool recording_drain(Recording *recording, const RecordSink *sink, GError **error)
{
    if (recording->agent) {
        agent_link_poll(recording->agent);
        agent_link_flush(recording->agent, UINT64_MAX);
    }
    /* The records go first, in case we are killed while the symbols take their time. */
    if (!hand_on(recording, UINT64_MAX, sink, error))
        return false;
    resolver_collect(recording->resolver, true);
    return hand_on(recording, UINT64_MAX, sink, error);
}

const RecordingTally *recording_tally(const Recording *recording)
{
    return &recording->tally;
}

void recording_free(Recording *recording)
{
    if (!recording)
        return;
    client_free(recording->client);
    agent_link_free(recording->agent);
    resolver_free(recording->resolver);
    sequencer_free(recording->sequencer);
    batch_codec_free(recording->codec);
    g_ptr_array_unref(recording->events);
    g_ptr_array_unref(recording->late_events);
    recording_tally_clear(&recording->tally);
    message_free(recording->finished);
    g_free(recording);
}
