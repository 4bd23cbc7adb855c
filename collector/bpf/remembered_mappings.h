/* Remembers the call stack of every process's large anonymous mappings, for a later attach. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "collector/bpf/credentials.h"
#include "collector/raw_record.h"

typedef struct RememberedMappings RememberedMappings;

/* Watches the whole machine. Past `max_bytes`, the user who holds most loses their smallest. */
RememberedMappings *remembered_mappings_open(size_t max_bytes, GError **error);

/* Readable when there is enough to drain. It needs no timer. */
int remembered_mappings_fd(const RememberedMappings *mappings);
void remembered_mappings_drain(RememberedMappings *mappings);

typedef struct {
    bool (*may_read)(void *context, const SavedCredentials *then);
    RawRecordFn deliver;
    void *context;
} MappingRecipient;

/* Hands on a RAW_EVENT of that time for each remembered mapping that the recipient could have read
 * when it was made. Never waits for the target. Some may be unmapped by now: the decoder
 * checks them against /proc/PID/maps. */
void remembered_mappings_recall(RememberedMappings *mappings, pid_t pid, uint64_t time_ns,
                                const MappingRecipient *recipient);

void remembered_mappings_free(RememberedMappings *mappings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RememberedMappings, remembered_mappings_free)
