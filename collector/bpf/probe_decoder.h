/* Turns the eBPF programs' raw records into touches and events. */
#pragma once

#include "proto/sequencer.h"

typedef struct ProbeDecoder ProbeDecoder;

ProbeDecoder *probe_decoder_new(Sequencer *out);

/* Of Touch: those that were decoded since the last flush. */
const GArray *probe_decoder_touches(const ProbeDecoder *decoder);

void probe_decoder_feed(ProbeDecoder *decoder, const void *bytes, size_t size);

/* Drops what it has read from /proc. Call it before each sequencer_flush(). */
void probe_decoder_flush(ProbeDecoder *decoder);

void probe_decoder_free(ProbeDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeDecoder, probe_decoder_free)
