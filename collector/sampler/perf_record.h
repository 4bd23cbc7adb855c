/* Takes the kernel's perf records apart. It trusts no byte of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collector/sampler/event_format.h"
#include "collector/sampler/perf_abi.h"

/* A field that the event does not ask for is 0, and the CPU is UINT32_MAX. */
typedef struct {
    uint64_t ip;
    uint64_t time_ns;
    uint64_t address;
    uint64_t period;
    uint64_t weight;
    uint64_t data_source;
    uint64_t physical_address;
    uint64_t page_bytes;
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    uint32_t raw_size;
    const uint8_t *raw;
    const uint8_t *registers; /* of a 64-bit thread, else NULL */
    const uint8_t *stack;
    uint64_t stack_bytes;
} PerfSample;

/* Both take what follows the record's header. */
bool perf_record_parse_sample(const EventFormat *format, const uint8_t *body, size_t size,
                              PerfSample *sample);

/* Reads the ids and time that end every other record, and takes them off `size`. */
bool perf_record_parse_trailer(const EventFormat *format, const uint8_t *body, size_t *size,
                               PerfSample *trailer);

/* User space ends below 2^56 even with five levels of page tables. */
static inline bool is_user_address(uint64_t address)
{
    return address >> 56 == 0;
}
