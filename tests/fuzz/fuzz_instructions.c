/* Any bytes as a process's code, sampled at several places with any registers. */
#include <stdlib.h>
#include <string.h>

#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/timer/x86/code_window.h"

#define CODE_START UINT64_C(0x400e00) /* so that the code crosses a page boundary */
#define MAX_SAMPLES 4

typedef struct {
    const uint8_t *bytes;
    size_t size;
} Code;

/* Nops surround the code. A word of data anywhere else reads as the first bytes of the code. */
static size_t read_code(void *context, uint32_t pid G_GNUC_UNUSED, uint64_t address, void *buffer,
                        size_t size)
{
    const Code *code = context;
    if (address % 4096 + size > 4096)
        abort();
    memset(buffer, 0x90, size);
    uint64_t start = MAX(address, CODE_START), end = MIN(address + size, CODE_START + code->size);
    if (start < end)
        memcpy((uint8_t *)buffer + (start - address), code->bytes + (start - CODE_START),
               end - start);
    else if (size <= sizeof(uint64_t))
        memcpy(buffer, code->bytes, MIN(size, code->size));
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Short values make addresses that pass for real ones. */
    uint32_t values[ACCESS_REGISTER_COUNT];
    if (size <= sizeof values)
        return 0;
    memcpy(values, data, sizeof values);
    uint64_t registers[ACCESS_REGISTER_COUNT];
    for (int i = 0; i < ACCESS_REGISTER_COUNT; i++)
        registers[i] = (uint64_t)(int32_t)values[i];

    Code code = {data + sizeof values, size - sizeof values};
    g_autoptr(AccessFinder) finder = access_finder_new((CodeReader){read_code, &code});
    for (size_t i = 0; i < MIN(code.size, MAX_SAMPLES); i++) {
        uint64_t ip = CODE_START + (values[REGISTER_IP] + i) % (code.size + 1);
        registers[REGISTER_IP] = ip;
        Sample sample = {.time_ns = i, .ip = ip};
        access_finder_find(finder, registers, &sample);
        bool valid = sample.operation == OPERATION_NONE
                         ? sample.ip == ip && !sample.address && !sample.flags
                         : sample.address && sample.address <= INT64_MAX &&
                               sample.ip - (ip - WINDOW_BYTES_BEFORE) < WINDOW_BYTES;
        if (!valid)
            abort();
    }
    return 0;
}
