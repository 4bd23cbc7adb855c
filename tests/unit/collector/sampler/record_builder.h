/* Builds perf records by the layout in linux/perf_event.h, without the product's help. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint16_t misc;
    uint64_t id, ip, time_ns, address, period, weight, data_source, physical_address, page_bytes;
    uint32_t pid, tid, cpu;
    const uint64_t *ibs_registers; /* seven of them */
    uint32_t ibs_capabilities;
} RecordFields;

/* Fields without a value here get filler, and lists get a few entries. */
GByteArray *build_sample(const struct perf_event_attr *attr, const RecordFields *fields);

/* The text may be NULL. */
GByteArray *build_side_band(const struct perf_event_attr *attr, uint32_t type, const void *body,
                            size_t size, const char *text, const RecordFields *fields);
