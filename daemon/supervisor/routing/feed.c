#include "daemon/supervisor/routing/feed.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/owned_fd.h"
#include "proto/profile.pb-c.h"
#include "proto/thinning.h"

#define CHUNK_BYTES ((size_t)64 << 10)
#define RESERVE_BYTES ((size_t)4 << 20)
#define SOCKET_BYTES (1 << 20)
/* Each watermark wakes the worker and its client. So the longer a feed has had no records, the
 * less often it gets one. */
#define SHORTEST_IDLE_INTERVAL_NS (250 * NS_PER_MS)
#define LONGEST_IDLE_INTERVAL_NS (2 * NS_PER_S)
#define IDLE_TIME_PER_INTERVAL 4
/* A watermark lags behind the newest records, so the worker holds those back at the first one. It
 * takes a second watermark, a round later, to send them on. */
#define MARKS_AFTER_RECORDS 2

typedef struct {
    size_t capacity;
    size_t filled;
    size_t sent;
    uint8_t bytes[];
} FeedChunk;

struct Feed {
    int socket;
    guint writable_watch;
    Account *account;
    GQueue chunks;
    size_t held_bytes;
    size_t limit_bytes;
    GRand *random;
    double weight; /* that the worker gives to samples */
    FeedLoss loss;
    uint64_t last_mark_ns;
    uint64_t last_records_ns;
    unsigned marks_due;
};

Feed *feed_new(int socket, Account *account, size_t limit_bytes)
{
    /* The kernel cuts this down to what it allows. A smaller buffer only means more wake-ups. */
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
    Feed *feed = g_new0(Feed, 1);
    feed->socket = socket;
    feed->account = account;
    feed->limit_bytes = limit_bytes;
    feed->random = g_rand_new();
    feed->weight = 1;
    return feed;
}

static FeedChunk *chunk_with_room(const Feed *feed, size_t bytes)
{
    FeedChunk *last = feed->chunks.tail ? feed->chunks.tail->data : NULL;
    return last && last->capacity - last->filled >= bytes ? last : NULL;
}

static FeedChunk *add_chunk(Feed *feed, size_t bytes)
{
    size_t capacity = MAX(bytes, CHUNK_BYTES);
    FeedChunk *chunk = g_malloc(sizeof *chunk + capacity);
    *chunk = (FeedChunk){.capacity = capacity};
    g_queue_push_tail(&feed->chunks, chunk);
    feed->held_bytes += capacity;
    account_take(feed->account, RESOURCE_BUFFER, capacity);
    return chunk;
}

static void remove_first_chunk(Feed *feed)
{
    g_autofree FeedChunk *chunk = g_queue_pop_head(&feed->chunks);
    feed->held_bytes -= chunk->capacity;
    account_give_back(feed->account, RESOURCE_BUFFER, chunk->capacity);
}

void feed_put(Feed *feed, FeedEntry entry, const void *payload)
{
    size_t bytes = feed_entry_bytes(entry.size);
    FeedChunk *chunk = chunk_with_room(feed, bytes);
    if (!chunk)
        chunk = add_chunk(feed, bytes);
    uint8_t *at = chunk->bytes + chunk->filled;
    /* The padding could otherwise hold what was queued for another user. */
    memset(at + bytes - 8, 0, 8);
    memcpy(at, &entry, sizeof entry);
    if (payload)
        memcpy(at + sizeof entry, payload, entry.size);
    chunk->filled += bytes;
    feed->marks_due = MARKS_AFTER_RECORDS;
}

void feed_offer(Feed *feed, FeedEntry entry, const void *payload)
{
    bool has_memory = feed->held_bytes == 0 ||
                      chunk_with_room(feed, feed_entry_bytes(entry.size)) ||
                      account_allows(feed->account, RESOURCE_BUFFER, CHUNK_BYTES, NULL);
    if (has_memory && feed->held_bytes <= feed->limit_bytes)
        feed_put(feed, entry, payload);
    else
        feed_count_loss(feed, false);
}

/* The chunk that is being filled does not count, so that a feed whose worker keeps up is never
 * thinned for what its user's other recordings hold. */
static double fullness_for_samples(const Feed *feed)
{
    size_t waiting_bytes = feed->held_bytes - MIN(feed->held_bytes, CHUNK_BYTES);
    size_t room_bytes =
        MIN(feed->limit_bytes, feed->held_bytes + account_room(feed->account, RESOURCE_BUFFER));
    return (double)waiting_bytes / (0.75 * (double)MAX(room_bytes, CHUNK_BYTES));
}

void feed_offer_sample(Feed *feed, FeedEntry entry, const void *payload, double share)
{
    if (share < 1 && g_rand_double(feed->random) >= share)
        return;
    double queue_share = thinning_share_for_queue(fullness_for_samples(feed));
    if (queue_share == 0) {
        feed->loss.samples++;
    } else if (queue_share < 1 && g_rand_double(feed->random) >= queue_share) {
        feed->loss.thinned++;
    } else {
        double weight = 1 / (share * queue_share);
        if (weight != feed->weight)
            feed_put(feed, (FeedEntry){.kind = FEED_WEIGHT, .size = sizeof weight}, &weight);
        feed->weight = weight;
        feed_put(feed, entry, payload);
    }
}

void feed_count_lost_processes(Feed *feed, unsigned count)
{
    feed->loss.processes += count;
}

void feed_count_loss(Feed *feed, bool is_sample)
{
    if (is_sample)
        feed->loss.samples++;
    else
        feed->loss.events++;
}

void feed_put_message(Feed *feed, FeedKind kind, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    g_return_if_fail(size <= FEED_MAX_PAYLOAD_BYTES);
    g_autofree uint8_t *packed = g_malloc(size + 1);
    protobuf_c_message_pack(message, packed);
    feed_put(feed, (FeedEntry){.kind = kind, .size = size}, packed);
}

void feed_put_note(Feed *feed, const char *code, uint32_t pid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Np__Note note = NP__NOTE__INIT;
    note.code = (char *)code;
    note.text = text;
    note.pid = pid;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_notes = 1;
    catalog.notes = (Np__Note *[]){&note};
    feed_put_message(feed, FEED_CATALOG, &catalog.base);
}

bool feed_is_overrun(const Feed *feed)
{
    return feed->held_bytes > feed->limit_bytes + RESERVE_BYTES;
}

void feed_mark(Feed *feed, uint64_t watermark_ns, bool last)
{
    if (feed->marks_due > 0)
        feed->last_records_ns = watermark_ns;
    uint64_t idle_ns = watermark_ns - MIN(watermark_ns, feed->last_records_ns);
    uint64_t interval_ns = CLAMP(idle_ns / IDLE_TIME_PER_INTERVAL, SHORTEST_IDLE_INTERVAL_NS,
                                 LONGEST_IDLE_INTERVAL_NS);
    bool due = feed->marks_due > 0 || watermark_ns >= feed->last_mark_ns + interval_ns;
    if (last || (due && feed->held_bytes <= feed->limit_bytes)) {
        unsigned marks_due = feed->marks_due;
        FeedEntry loss = {.kind = FEED_LOSS, .time_ns = watermark_ns, .size = sizeof feed->loss};
        if (feed->loss.samples || feed->loss.events || feed->loss.thinned || feed->loss.processes)
            feed_put(feed, loss, &feed->loss);
        feed_put(feed, (FeedEntry){.kind = FEED_WATERMARK, .time_ns = watermark_ns}, NULL);
        feed->loss = (FeedLoss){0};
        feed->last_mark_ns = watermark_ns;
        feed->marks_due = marks_due ? marks_due - 1 : 0;
    }
    feed_flush(feed);
}

/* False if the socket is full. What a dead worker cannot take is thrown away. */
static bool send_chunks(Feed *feed)
{
    for (FeedChunk *chunk; (chunk = g_queue_peek_head(&feed->chunks));) {
        ssize_t sent = send(feed->socket, chunk->bytes + chunk->sent, chunk->filled - chunk->sent,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EPIPE && errno != ECONNRESET)
            return false;
        chunk->sent = sent < 0 ? chunk->filled : chunk->sent + (size_t)sent;
        if (chunk->sent == chunk->filled)
            remove_first_chunk(feed);
    }
    return true;
}

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Feed *feed = data;
    if (!send_chunks(feed))
        return G_SOURCE_CONTINUE;
    feed->writable_watch = 0;
    return G_SOURCE_REMOVE;
}

void feed_flush(Feed *feed)
{
    if (!send_chunks(feed) && !feed->writable_watch)
        feed->writable_watch = g_unix_fd_add(feed->socket, G_IO_OUT, on_writable, feed);
}

void feed_free(Feed *feed)
{
    if (!feed)
        return;
    g_clear_handle_id(&feed->writable_watch, g_source_remove);
    while (feed->chunks.head)
        remove_first_chunk(feed);
    owned_fd_close(&feed->socket);
    g_rand_free(feed->random);
    g_free(feed);
}
