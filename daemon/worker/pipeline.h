/* Turns the feed's entries into the client's replies: decoding, placing and sequencing. */
#pragma once

#include "daemon/worker/feed_entry.h"
#include "daemon/worker/opener.h"
#include "daemon/worker/outbox.h"

typedef struct Pipeline Pipeline;

/* Borrows the opener and the outbox. */
Pipeline *pipeline_new(const FeedSetup *setup, Opener *opener, Outbox *outbox);

void pipeline_take(Pipeline *pipeline, const FeedEntry *entry, const void *payload);

/* While it is scanning a snapshot's pages, tick it whenever there is nothing else to do. */
bool pipeline_is_scanning(const Pipeline *pipeline);
void pipeline_tick(Pipeline *pipeline);

/* Sends what there is, and a Finished that marks the profile as incomplete. */
void pipeline_fail(Pipeline *pipeline, const char *reason);
bool pipeline_has_ended(const Pipeline *pipeline);

void pipeline_free(Pipeline *pipeline);
