/* Collects records in any order, and hands them on as batches in time order. */
#pragma once

#include "proto/batch.h"

typedef struct Sequencer Sequencer;

Sequencer *sequencer_new(void);

/* All of these copy. Records of one kind and one time keep their order. */
void sequencer_add_catalog(Sequencer *sequencer, const Np__Catalog *catalog);
void sequencer_add_note(Sequencer *sequencer, const char *code, const char *text, uint32_t pid);
void sequencer_add_symbol(Sequencer *sequencer, uint32_t location, const Np__Frame *only_frame);
void sequencer_add_event(Sequencer *sequencer, const Np__Event *event);
void sequencer_add_loss(Sequencer *sequencer, uint64_t time_ns, Np__Loss__What what,
                        uint64_t count);
void sequencer_add_block(Sequencer *sequencer, const Block *block);
void sequencer_add_page_run(Sequencer *sequencer, const PageRun *run);
void sequencer_add_touch(Sequencer *sequencer, const Touch *touch);
void sequencer_add_mark(Sequencer *sequencer, const Mark *mark);
void sequencer_add_samples(Sequencer *sequencer, const Sample *samples, size_t count);

size_t sequencer_pending(const Sequencer *sequencer);

/* Hands on every catalog, then every record older than the watermark, which UINT64_MAX makes all
 * of them. There is always a batch, if only to carry the watermark. The sink must not add to
 * this sequencer. */
bool sequencer_flush(Sequencer *sequencer, uint64_t watermark_ns, const RecordSink *sink,
                     GError **error);

void sequencer_free(Sequencer *sequencer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sequencer, sequencer_free)
