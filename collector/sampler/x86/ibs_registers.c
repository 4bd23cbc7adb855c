#include "collector/sampler/x86/ibs_registers.h"

#include <string.h>

typedef struct __attribute__((packed)) {
    uint32_t capabilities;
    uint64_t control;
    uint64_t ip;
    uint64_t data;
    uint64_t data2;
    uint64_t data3;
    uint64_t address;
    uint64_t physical_address;
} IbsRegisters;

#define DATA_IP_INVALID (UINT64_C(1) << 38)
#define PHYSICAL_ADDRESS_MASK ((UINT64_C(1) << 52) - 1)

enum { CAPABILITY_ZEN4 = 1 << 11 };
enum { DATA2_OTHER_NODE = 1 << 4, DATA2_UNMODIFIED = 1 << 5 };

enum {
    DATA3_LOAD = 1 << 0,
    DATA3_STORE = 1 << 1,
    DATA3_L2_TLB_MISS = 1 << 3,
    DATA3_L1_MISS = 1 << 7,
    DATA3_UNCACHED = 1 << 14,
    DATA3_LOCKED = 1 << 15,
    DATA3_MERGED_MISS = 1 << 16,
    DATA3_ADDRESS_VALID = 1 << 17,
    DATA3_PHYSICAL_VALID = 1 << 18,
    DATA3_L2_MISS = 1 << 20,
    DATA3_PREFETCH = 1 << 21,
};

static Level level_of_source(const IbsRegisters *registers)
{
    static const Level until_zen3[8] = {
        [2] = LEVEL_L3,
        [3] = LEVEL_MEMORY,
        [4] = LEVEL_OTHER_CACHE,
    };
    static const Level from_zen4[32] = {
        [1] = LEVEL_L3,          [2] = LEVEL_OTHER_CACHE, [3] = LEVEL_MEMORY,
        [5] = LEVEL_OTHER_CACHE, [6] = LEVEL_MEMORY,      [8] = LEVEL_MEMORY,
    };
    unsigned low = registers->data2 & 7, high = registers->data2 >> 6 & 3;
    return registers->capabilities & CAPABILITY_ZEN4 ? from_zen4[high << 3 | low] : until_zen3[low];
}

static void decode_miss(const IbsRegisters *registers, Sample *sample)
{
    uint64_t data3 = registers->data3;
    /* On early Zen 3 the L2 bit and the source are wrong for merged misses and prefetches. */
    bool trusted = registers->capabilities & CAPABILITY_ZEN4 ||
                   !(data3 & (DATA3_MERGED_MISS | DATA3_PREFETCH));
    if (trusted && !(data3 & DATA3_L2_MISS))
        sample->level = LEVEL_L2;
    else if (trusted && data3 & DATA3_LOAD)
        sample->level = level_of_source(registers);

    if (sample->level == LEVEL_UNKNOWN) {
        if (data3 & DATA3_MERGED_MISS)
            sample->level = LEVEL_FILL_BUFFER;
        else
            sample->flags |= SAMPLE_MISSED_L1;
    } else if (sample->level != LEVEL_L2) {
        if (registers->data2 & DATA2_OTHER_NODE)
            sample->flags |= SAMPLE_REMOTE_SOURCE;
        /* The bit means nothing on Zen 3, which the registers do not tell from Zen 2. In the L3
         * it marks the core's own writes too. */
        if (sample->level == LEVEL_OTHER_CACHE && registers->capabilities & CAPABILITY_ZEN4 &&
            !(registers->data2 & DATA2_UNMODIFIED))
            sample->flags |= SAMPLE_HITM;
    }
}

/* Registers that are missing read as an op that is no access. */
static IbsRegisters registers_of(const uint8_t *raw, size_t size)
{
    IbsRegisters registers = {0};
    if (size >= sizeof registers)
        memcpy(&registers, raw, sizeof registers);
    return registers;
}

void ibs_registers_find_update(const uint8_t *raw, size_t size, Sample *sample)
{
    uint64_t data3 = registers_of(raw, size).data3;
    if (data3 & DATA3_LOAD && data3 & DATA3_STORE) {
        sample->operation = OPERATION_STORE;
        sample->flags |= SAMPLE_ALSO_LOADS;
    }
}

bool ibs_registers_decode(const uint8_t *raw, size_t size, Sample *sample)
{
    IbsRegisters registers = registers_of(raw, size);
    uint64_t data3 = registers.data3;
    if (!(data3 & (DATA3_LOAD | DATA3_STORE)))
        return false;

    sample->operation = data3 & DATA3_LOAD ? OPERATION_LOAD : OPERATION_STORE;
    sample->address = data3 & DATA3_ADDRESS_VALID ? registers.address : 0;
    sample->physical_address =
        data3 & DATA3_PHYSICAL_VALID ? registers.physical_address & PHYSICAL_ADDRESS_MASK : 0;
    sample->ip = registers.data & DATA_IP_INVALID ? 0 : registers.ip;
    sample->flags = (data3 & DATA3_LOCKED ? SAMPLE_LOCKED : 0) |
                    (data3 & DATA3_L2_TLB_MISS && sample->address ? SAMPLE_TLB_MISS : 0);
    bool timed = data3 & DATA3_LOAD && data3 & DATA3_L1_MISS;
    sample->latency_cycles = timed ? data3 >> 32 & 0xffff : 0;

    sample->level = LEVEL_UNKNOWN;
    if (data3 & DATA3_UNCACHED)
        sample->flags |= SAMPLE_MISSED_L1;
    else if (data3 & DATA3_L1_MISS)
        decode_miss(&registers, sample);
    else
        sample->level = LEVEL_L1;
    return true;
}
