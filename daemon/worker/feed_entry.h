/* What the supervisor sends a worker. It flows one way: the supervisor reads nothing back. */
#pragma once

#include <stdint.h>

#include "daemon/access/access.h"

#define WORKER_FEED_FD 3
#define WORKER_CLIENT_FD 4

#define FEED_MAX_PAYLOAD_BYTES (UINT32_C(1) << 20)

typedef enum {
    FEED_SETUP,          /* first of all: a FeedSetup */
    FEED_LAYOUT,         /* what the decoder of the sampler's records needs */
    FEED_WEIGHT,         /* a double: how many samples each of the following stands for */
    FEED_CATALOG,        /* a packed Catalog for the client */
    FEED_STARTED,        /* the first processes have all been named */
    FEED_SAMPLER_RECORD, /* the bytes of a RawRecord */
    FEED_PROBE_RECORD,   /* likewise */
    FEED_PROCESS,        /* a ProcessOrigin: process pid is followed from now on */
    FEED_EXEC,           /* comes before any record of the new program */
    FEED_PROCESS_END,    /* comes after its last record */
    FEED_LOSS,           /* a FeedLoss */
    FEED_WATERMARK,      /* all that is older has been sent */
    FEED_END,            /* a packed Finished */
} FeedKind;

/* The payload follows, padded to 8 bytes. */
typedef struct {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t kind : 8;
    uint32_t size : 24;
} FeedEntry;

typedef struct {
    Peer peer;
    bool has_probes;
    bool sees_frames; /* in the pagemaps that the opener gives */
    bool wants_clock_samples;
} FeedSetup;

typedef enum {
    PROCESS_EXISTED, /* needs a whole snapshot */
    PROCESS_COMMAND, /* is about to call exec, so its memory is of no interest */
    PROCESS_FORKED,
} ProcessOrigin;

typedef struct {
    uint64_t samples;
    uint64_t events;
    uint64_t thinned;
    uint64_t processes;
} FeedLoss;

static inline size_t feed_entry_bytes(size_t payload_size)
{
    return sizeof(FeedEntry) + ((payload_size + 7) & ~(size_t)7);
}
