/* The supervisor's bounded queue to one worker. It never waits, and counts what it drops. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "daemon/access/account.h"
#include "daemon/worker/feed_entry.h"

typedef struct Feed Feed;

/* Takes the socket. Memory is charged to the account as it is needed. */
Feed *feed_new(int socket, Account *account, size_t limit_bytes);

/* Drops the record where the queue is full. */
void feed_offer(Feed *feed, FeedEntry entry, const void *payload);

/* Keeps that share of the samples, at random, and less as the queue fills. The worker is told what
 * each stands for. Samples leave a quarter of the queue to other records. */
void feed_offer_sample(Feed *feed, FeedEntry entry, const void *payload, double share);

void feed_count_loss(Feed *feed, bool is_sample);
void feed_count_lost_processes(Feed *feed, unsigned count);

/* For what the worker cannot do without. It may pass the limit, until feed_is_overrun(). */
void feed_put(Feed *feed, FeedEntry entry, const void *payload);
void feed_put_message(Feed *feed, FeedKind kind, const ProtobufCMessage *message);
void feed_put_note(Feed *feed, const char *code, uint32_t pid, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
bool feed_is_overrun(const Feed *feed);

/* Adds the losses so far and a watermark, and starts sending. A feed that is idle or full leaves
 * the watermark out, unless it is the `last`. */
void feed_mark(Feed *feed, uint64_t watermark_ns, bool last);

/* Sends what the socket takes now, and the rest from the main loop. */
void feed_flush(Feed *feed);

void feed_free(Feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)
