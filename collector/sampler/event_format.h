/* How to read one perf event's records, and what they mean. */
#pragma once

#include <stdint.h>

#define EVENT_FORMAT_LIMIT 255

typedef enum {
    ROLE_IGNORED, /* its samples mean nothing, though its other records do */
    ROLE_TIMER,
    ROLE_PEBS,
    ROLE_IBS,
    ROLE_FAULT_BEGIN,
    ROLE_FAULT_END,
    ROLE_FAULT_STACK,
    ROLE_CLOCK, /* a timer beside PEBS or IBS */
} EventRole;

typedef struct {
    uint64_t sample_type; /* these five are perf_event_attr's */
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
    uint64_t sample_regs_intr;
    uint64_t period; /* of samples that carry none */
    uint8_t sample_id_all;
    uint8_t role;
    uint8_t event;     /* what Sample.event becomes */
    uint8_t operation; /* where the event decides it, else OPERATION_NONE */
    uint8_t level;     /* where the event implies it, for hardware without a data source */
    uint8_t has_latency;
} EventFormat;
