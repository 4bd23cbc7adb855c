/* A stage that drops every text of a profile but those that are known to be harmless and needed. */
#pragma once

#include "proto/batch.h"

typedef struct Anonymizer Anonymizer;

Anonymizer *anonymizer_new(void);

/* Files of one name in different folders must stay apart, so give this sink every profile first. */
RecordSink anonymizer_preview_sink(Anonymizer *anonymizer);

/* Takes classified records, since their paths will no longer tell. `next` must outlive its use. */
RecordSink anonymizer_sink(Anonymizer *anonymizer, const RecordSink *next);

void anonymizer_free(Anonymizer *anonymizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Anonymizer, anonymizer_free)
