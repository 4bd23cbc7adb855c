#include "tests/unit/daemon/large_machine.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "collector/sampler/sampler.h"
#include "daemon/supervisor/routing/router.h"
#include "daemon/worker/pipeline.h"
#include "proto/batch_codec.h"
#include "proto/stream.h"
#include "tests/support/scenario.h"
#include "tests/support/unit.h"
#include "tests/unit/collector/sampler/fake_machine.h"

enum { SAMPLER = 1, NODE_SHIFT = 30, INBOX_BYTES = 1 << 18, CODE = 0x401000 };

#define FIRST_ADDRESS UINT64_C(0x600000000000)

struct LargeMachine {
    FakeMachine *hardware;
    Sampler *sampler;
    Settings settings;
    Ledger *ledger;
    Router *router;
    Route route;
    int feed_socket; /* the worker's end */
    GByteArray *inbox;
    Opener *opener;
    Outbox *outbox;
    Pipeline *pipeline;
    int client_sockets[2];
    StreamReader *replies;
    BatchCodec *codec;
    RecordSink sink;
    uint64_t daemon_ns;
    uint64_t accesses;
};

static void describe(LargeMachine *machine)
{
    require(scenario_play("machine sockets=2 nodes=4 cpus=48\ncut", &machine->sink, NULL));
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.sampling = (Np__Sampling *)sampler_describe(machine->sampler);
    require(machine->sink.catalog(machine->sink.context, &catalog, NULL));
}

static void start_supervisor(LargeMachine *machine, size_t feed_bytes)
{
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    machine->feed_socket = pair[1];
    machine->settings = settings_for_private_daemon();
    machine->ledger = ledger_new(&machine->settings);
    Account *account = ledger_open_account(machine->ledger, 0, NULL);
    Feed *feed = feed_new(pair[0], account, feed_bytes);
    machine->router = router_new(NULL, NULL);
    machine->route = (Route){peer_of_private_daemon(), account, feed, SAMPLER, .keep_share = 1};
    router_add(machine->router, &machine->route);
    require(router_follow(machine->router, &machine->route, getpid(), PROCESS_EXISTED, NULL));
    g_autoptr(GBytes) layout = sampler_layout(machine->sampler);
    ProcessOrigin origin = PROCESS_FORKED;
    feed_put(feed, (FeedEntry){.kind = FEED_LAYOUT, .size = g_bytes_get_size(layout)},
             g_bytes_get_data(layout, NULL));
    feed_put(feed, (FeedEntry){.kind = FEED_PROCESS, .pid = getpid(), .size = sizeof origin},
             &origin);
    feed_put(feed, (FeedEntry){.kind = FEED_STARTED, .time_ns = clock_now_ns()}, NULL);
}

LargeMachine *large_machine_new(const char *name, size_t feed_bytes, RecordSink sink)
{
    LargeMachine *machine = g_new0(LargeMachine, 1);
    machine->sink = sink;
    machine->hardware = fake_machine_new(name);
    fake_machine_set(machine->hardware, "cpus", "384");
    fake_machine_set(machine->hardware, "lock_kb", "198144");
    machine->sampler =
        sampler_open_on(&machine->hardware->host, &(SamplerRequest){0}, &(SamplerScope){0}, NULL);
    require(machine->sampler);
    describe(machine);
    start_supervisor(machine, feed_bytes);

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, machine->client_sockets) == 0);
    FeedSetup setup = {.peer = machine->route.peer, .has_probes = true};
    machine->inbox = g_byte_array_new();
    machine->opener = opener_new(&setup.peer, NULL);
    machine->outbox = outbox_new(machine->client_sockets[0]);
    machine->pipeline = pipeline_new(&setup, machine->opener, machine->outbox);
    machine->replies =
        stream_reader_new(machine->client_sockets[1], &np__reply__descriptor, MESSAGE_MAX_BYTES);
    machine->codec = batch_codec_new();
    return machine;
}

static void take_sample(LargeMachine *machine, int cpu)
{
    uint64_t node = (uint64_t)cpu / (LARGE_CPUS / LARGE_NODES);
    bool is_local = node < LARGE_LOCAL_NODES;
    uint64_t offset = machine->accesses++ * 4160 % (1 << 26);
    FakeAccess access = {
        .source = is_local ? FROM_LOCAL_DRAM : FROM_REMOTE_DRAM,
        .cpu = cpu,
        .pid = (uint32_t)getpid(),
        .ip = CODE,
        .address = FIRST_ADDRESS + ((is_local ? node : 0) << NODE_SHIFT) + offset,
        .physical_address = (1 << 27) + offset,
        .period = 1000,
        .latency_cycles = 300,
    };
    require(fake_machine_access(machine->hardware, &access));
}

static void route_record(void *router, const RawRecord *record)
{
    router_take(router, SAMPLER, record);
}

/* The pages do not exist, so their addresses tell their nodes. */
static void receive_replies(LargeMachine *machine)
{
    for (bool more = true; more;) {
        require(outbox_send(machine->outbox, SIZE_MAX));
        Np__Reply *reply;
        more = stream_reader_next(machine->replies, (void **)&reply, NULL) == STREAM_MESSAGE;
        if (more && reply->what_case == NP__REPLY__WHAT_BATCH) {
            const Batch *batch = batch_codec_decode(machine->codec, reply->batch, NULL);
            for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++)
                batch->samples[i].node = (batch->samples[i].address - FIRST_ADDRESS) >> NODE_SHIFT;
            require(machine->sink.batch(machine->sink.context, batch, NULL));
        }
        more |= outbox_waiting_bytes(machine->outbox) > 0;
    }
}

static bool read_feed(LargeMachine *machine)
{
    guint filled = machine->inbox->len;
    feed_flush(machine->route.feed);
    g_byte_array_set_size(machine->inbox, filled + INBOX_BYTES);
    ssize_t got =
        recv(machine->feed_socket, machine->inbox->data + filled, INBOX_BYTES, MSG_DONTWAIT);
    g_byte_array_set_size(machine->inbox, filled + (guint)MAX(got, 0));
    return got > 0;
}

/* Returns how many samples it took. */
static size_t run_worker(LargeMachine *machine, size_t most_samples)
{
    size_t samples = 0;
    do {
        size_t taken = 0;
        while (samples < most_samples && machine->inbox->len - taken >= sizeof(FeedEntry)) {
            const FeedEntry *entry = (const FeedEntry *)(machine->inbox->data + taken);
            if (feed_entry_bytes(entry->size) > machine->inbox->len - taken)
                break;
            pipeline_take(machine->pipeline, entry, entry + 1);
            samples += entry->kind == FEED_SAMPLER_RECORD;
            taken += feed_entry_bytes(entry->size);
        }
        g_byte_array_remove_range(machine->inbox, 0, (guint)taken);
    } while (samples < most_samples && read_feed(machine));
    return samples;
}

void large_machine_run_round(LargeMachine *machine, size_t each_cpu, size_t worker_samples)
{
    machine->hardware->now_ns = clock_now_ns();
    for (size_t i = 0; i < each_cpu * LARGE_CPUS; i++)
        take_sample(machine, (int)(i % LARGE_CPUS));
    uint64_t began_ns = clock_thread_cpu_ns();
    uint64_t cutoff_ns = router_begin_round(machine->router);
    sampler_drain(machine->sampler, route_record, machine->router);
    router_deliver(machine->router);
    feed_mark(machine->route.feed, cutoff_ns, true);
    run_worker(machine, worker_samples);
    machine->daemon_ns += clock_thread_cpu_ns() - began_ns;
    receive_replies(machine);
}

uint64_t large_machine_daemon_ns(const LargeMachine *machine)
{
    return machine->daemon_ns;
}

void large_machine_free(LargeMachine *machine)
{
    large_machine_run_round(machine, 0, 0);
    while (run_worker(machine, LARGE_CPUS) > 0)
        receive_replies(machine);
    pipeline_fail(machine->pipeline, "enough");
    receive_replies(machine);
    batch_codec_free(machine->codec);
    stream_reader_free(machine->replies);
    pipeline_free(machine->pipeline);
    outbox_free(machine->outbox);
    opener_free(machine->opener);
    g_byte_array_unref(machine->inbox);
    router_remove(machine->router, &machine->route);
    router_free(machine->router);
    feed_free(machine->route.feed);
    ledger_free(machine->ledger);
    sampler_free(machine->sampler);
    fake_machine_free(machine->hardware);
    close(machine->feed_socket);
    close(machine->client_sockets[0]);
    close(machine->client_sockets[1]);
    g_free(machine);
}
