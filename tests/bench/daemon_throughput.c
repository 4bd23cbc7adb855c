/* Replays real timer samples of a random gather through a ring, the router, a worker and a socket,
 * and prints the cost as JSON. Usage: daemon_throughput ROUNDS SAMPLES_PER_ROUND */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "collector/sampler/sampler.h"
#include "daemon/supervisor/malloc_tuning.h"
#include "daemon/supervisor/routing/router.h"
#include "daemon/supervisor/worker_process.h"
#include "daemon/worker/worker.h"
#include "proto/batch_codec.h"
#include "proto/session.pb-c.h"
#include "proto/stream.h"

#define ARRAY_BYTES_PER_SAMPLE 16384 /* so that few samples of a round share a page */
#define SAMPLER 1
#define ID_WORD 1
#define TIME_WORD 4

/* A host like the native one, whose rings this program fills in the kernel's place. */
typedef struct {
    PerfHost host;
    struct perf_event_mmap_page *ring;
    uint64_t id;
} Replayer;

typedef struct {
    GByteArray *bytes;
    size_t record_bytes;
    size_t count;
} Capture;

typedef struct {
    Router *router;
    Route route;
    int client;
    StreamReader *replies;
    BatchCodec *codec;
    uint64_t received;
    uint64_t placed;
    uint64_t others_ns; /* spent here in the place of the kernel and the client */
} Run;

static void insist(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "daemon_throughput: cannot %s\n", what);
        exit(1);
    }
}

static pid_t start_gather(size_t bytes)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        size_t words = (size_t)1 << g_bit_storage(bytes / 8 - 1);
        volatile uint64_t *array = memset(g_malloc(words * 8), 1, words * 8);
        raise(SIGSTOP);
        for (uint64_t state = 1;;) {
            state = state * UINT64_C(6364136223846793005) + 1;
            state += array[state >> 20 & (words - 1)];
        }
    }
    insist(pid > 0 && waitpid(pid, NULL, WUNTRACED) == pid, "start the gather");
    return pid;
}

static void keep_sample(void *context, const RawRecord *record)
{
    Capture *capture = context;
    if (record->kind != RAW_SAMPLE || (capture->count && record->size != capture->record_bytes))
        return;
    g_byte_array_append(capture->bytes, record->bytes, (guint)record->size);
    capture->record_bytes = record->size;
    capture->count++;
}

static Sampler *open_timer(const PerfHost *host, pid_t pid)
{
    SamplerRequest request = {.sampler = NP__SAMPLING__SAMPLER__TIMER, .frequency_hz = 10000};
    g_autoptr(GError) error = NULL;
    Sampler *sampler = sampler_open_on(host, &request, &(SamplerScope){&pid, 1}, &error);
    insist(sampler, error ? error->message : "sample");
    return sampler;
}

static Capture capture_samples(pid_t pid, size_t count)
{
    Capture capture = {.bytes = g_byte_array_new()};
    g_autoptr(Sampler) sampler = open_timer(perf_host_native(), pid);
    kill(pid, SIGCONT);
    while (capture.count < count) {
        usleep(10000);
        sampler_drain(sampler, keep_sample, &capture);
    }
    kill(pid, SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    return capture;
}

static int map_own_ring(const PerfHost *host, int fd G_GNUC_UNUSED, size_t bytes,
                        int epoll_fd G_GNUC_UNUSED, void **memory)
{
    Replayer *replayer = (Replayer *)host;
    struct perf_event_mmap_page *ring =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    insist(ring != MAP_FAILED, "map a ring");
    ring->data_offset = (uint64_t)getpagesize();
    ring->data_size = bytes - ring->data_offset;
    if (!replayer->ring)
        replayer->ring = ring;
    *memory = ring;
    return 0;
}

/* The kernel knows no ring to send records to. The first event to ask for one is the timer. */
static int control_without_ring(const PerfHost *host, int fd, unsigned long request,
                                uintptr_t argument)
{
    Replayer *replayer = (Replayer *)host;
    if (request != PERF_EVENT_IOC_SET_OUTPUT)
        return perf_host_native()->control(host, fd, request, argument);
    return replayer->id ? 0 : ioctl(fd, PERF_EVENT_IOC_ID, &replayer->id);
}

static void write_to_ring(struct perf_event_mmap_page *ring, const void *record, size_t size)
{
    uint8_t *data = (uint8_t *)ring + ring->data_offset;
    size_t offset = ring->data_head % ring->data_size;
    size_t first = MIN(size, ring->data_size - offset);
    memcpy(data + offset, record, first);
    memcpy(data, (const uint8_t *)record + first, size - first);
    ring->data_head += size;
}

static void take_record(void *router, const RawRecord *record)
{
    router_take(router, SAMPLER, record);
}

/* The times are those of 256 CPUs, each in order and drained in turn. */
static void replay(Run *run, Replayer *replayer, Sampler *sampler, const Capture *capture,
                   size_t count, uint64_t begin_ns)
{
    size_t per_cpu = MAX(count / 256, 1);
    for (size_t first = 0; first < count; first += per_cpu) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        for (size_t i = first; i < MIN(first + per_cpu, count); i++) {
            uint64_t *words = (uint64_t *)(capture->bytes->data + i * capture->record_bytes);
            words[ID_WORD] = replayer->id;
            words[TIME_WORD] = begin_ns + i % per_cpu * 256 + i / per_cpu;
            write_to_ring(replayer->ring, words, capture->record_bytes);
        }
        run->others_ns += clock_thread_cpu_ns() - began_cpu_ns;
        sampler_drain(sampler, take_record, run->router);
    }
}

static void await_watermark(Run *run, uint64_t watermark_ns)
{
    for (uint64_t reached_ns = 0; reached_ns < watermark_ns;) {
        void *message;
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        StreamStatus status = stream_reader_next(run->replies, &message, NULL);
        insist(status == STREAM_MESSAGE || status == STREAM_WAIT, "read from the worker");
        if (status == STREAM_WAIT) {
            feed_flush(run->route.feed);
            poll(&(struct pollfd){.fd = run->client, .events = POLLIN}, 1, 1);
        } else if (((const Np__Reply *)message)->what_case == NP__REPLY__WHAT_BATCH) {
            const Batch *batch =
                batch_codec_decode(run->codec, ((Np__Reply *)message)->batch, NULL);
            run->received += batch->count[RECORD_SAMPLE];
            for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++)
                run->placed += batch->samples[i].node != NODE_UNKNOWN;
            reached_ns = batch->watermark_ns;
            run->others_ns += clock_thread_cpu_ns() - began_cpu_ns;
        }
    }
}

static pid_t start_recording(Run *run, Account *account, const Sampler *sampler, pid_t target)
{
    int pair[2];
    int feed_socket;
    insist(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "make a socket");
    pid_t worker = worker_process_spawn(pair[1], &feed_socket, NULL);
    insist(worker > 0, "start a worker");
    close(pair[1]);
    Feed *feed = feed_new(feed_socket, account, (size_t)32 << 20);
    *run = (Run){.router = router_new(NULL, NULL),
                 .route = {peer_of_private_daemon(), account, feed, SAMPLER, .keep_share = 1},
                 .client = pair[0],
                 .replies = stream_reader_new(pair[0], &np__reply__descriptor, MESSAGE_MAX_BYTES),
                 .codec = batch_codec_new()};
    router_add(run->router, &run->route);
    insist(router_follow(run->router, &run->route, target, PROCESS_EXISTED, NULL), "follow");

    FeedSetup setup = {.peer = run->route.peer, .has_probes = true};
    g_autoptr(GBytes) layout = sampler_layout(sampler);
    ProcessOrigin origin = PROCESS_FORKED;
    feed_put(feed, (FeedEntry){.kind = FEED_SETUP, .size = sizeof setup}, &setup);
    feed_put(feed, (FeedEntry){.kind = FEED_LAYOUT, .size = g_bytes_get_size(layout)},
             g_bytes_get_data(layout, NULL));
    feed_put(feed, (FeedEntry){.kind = FEED_PROCESS, .pid = target, .size = sizeof origin},
             &origin);
    feed_put(feed, (FeedEntry){.kind = FEED_STARTED, .time_ns = clock_now_ns()}, NULL);
    return worker;
}

static double cpu_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    malloc_keep_buffers();
    if (argc == 2 && strcmp(argv[1], WORKER_OPTION) == 0)
        return !worker_run(NULL);
    insist(argc == 3, "run without ROUNDS and SAMPLES_PER_ROUND");
    size_t rounds = strtoul(argv[1], NULL, 10);
    size_t per_round = strtoul(argv[2], NULL, 10);

    pid_t target = start_gather(per_round * ARRAY_BYTES_PER_SAMPLE);
    Capture capture = capture_samples(target, per_round);
    Replayer replayer = {.host = *perf_host_native()};
    replayer.host.map = map_own_ring;
    replayer.host.control = control_without_ring;
    g_autoptr(Sampler) sampler = open_timer(&replayer.host, target);
    Settings settings = settings_for_private_daemon();
    g_autoptr(Ledger) ledger = ledger_new(&settings);

    struct rusage before, after, of_worker;
    getrusage(RUSAGE_SELF, &before);
    Run run;
    pid_t worker = start_recording(&run, ledger_open_account(ledger, 0, NULL), sampler, target);
    for (size_t round = 0; round < rounds; round++) {
        uint64_t begin_ns = clock_now_ns();
        usleep(10000); /* so that no page's node is still cached from the last round */
        uint64_t cutoff_ns = router_begin_round(run.router);
        replay(&run, &replayer, sampler, &capture, per_round, begin_ns);
        router_deliver(run.router);
        feed_mark(run.route.feed, cutoff_ns, true);
        await_watermark(&run, cutoff_ns);
    }
    getrusage(RUSAGE_SELF, &after);
    worker_process_kill(worker);
    wait4(worker, NULL, 0, &of_worker);
    kill(target, SIGKILL);

    insist(run.received == rounds * per_round, "get every sample through");
    printf("{\"samples\": %zu, \"placed\": %zu, \"supervisor_s\": %f, \"worker_s\": %f, "
           "\"peak_kib\": %ld}\n",
           run.received, run.placed,
           cpu_seconds(&after) - cpu_seconds(&before) - (double)run.others_ns / NS_PER_S,
           cpu_seconds(&of_worker), after.ru_maxrss + of_worker.ru_maxrss);
    return 0;
}
