#include "collector/sampler/timer/x86/code_window.h"

#include <string.h>

#include "base/page.h"

#define FAR_PAGES 3 /* on each side of the instruction pointer's own */

bool code_window_read(CodeWindow *window, CodeReader reader, uint32_t pid, uint64_t ip)
{
    if (ip < WINDOW_BYTES_BEFORE || ip > INT64_MAX)
        return false;
    window->reader = reader;
    window->pid = pid;
    window->address = ip - WINDOW_BYTES_BEFORE;
    size_t split = MIN(WINDOW_BYTES, BASE_PAGE_BYTES - window->address % BASE_PAGE_BYTES);
    size_t first = reader.read(reader.context, pid, window->address, window->bytes, split);
    window->begin = 0;
    window->end = first;
    if (split < WINDOW_BYTES && (first == split || split <= WINDOW_BYTES_BEFORE)) {
        window->begin = first == split ? 0 : split;
        window->end = split + reader.read(reader.context, pid, window->address + split,
                                          window->bytes + split, WINDOW_BYTES - split);
    }
    return window->end > WINDOW_BYTES_BEFORE;
}

uint64_t code_window_hash(const CodeWindow *window)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = window->begin; i < window->end; i++)
        hash = (hash ^ window->bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* NULL where there is no instruction. The result lasts until the next call. */
static const Outline *outline_at(CodeWindow *window, size_t offset)
{
    if (offset >= window->end)
        return NULL;
    const uint8_t *code = window->bytes + offset;
    size_t size = window->end - offset;
    Outline *known = &window->known[(window->address + offset) % KNOWN_OUTLINES];
    if (known->length && known->length <= size && memcmp(known->bytes, code, known->length) == 0)
        return known;
    X86Instruction instruction;
    if (!instruction_outline(code, size, 0, &instruction))
        return NULL;
    *known = (Outline){.length = instruction.length,
                       .flow = instruction.flow,
                       .distance = (int32_t)instruction.constant};
    memcpy(known->bytes, code, instruction.length);
    return known;
}

#define LENGTH_INVALID UINT8_MAX

/* Counts a visit to each boundary on the way, if decoding from `start` arrives at the IP. */
static bool follow(CodeWindow *window, size_t start, uint8_t *lengths, uint8_t *visits)
{
    size_t offset = start;
    for (; offset < WINDOW_BYTES_BEFORE; offset += lengths[offset]) {
        if (!lengths[offset]) {
            const Outline *outline = outline_at(window, offset);
            lengths[offset] = outline ? outline->length : LENGTH_INVALID;
        }
        if (lengths[offset] == LENGTH_INVALID)
            return false;
    }
    if (offset != WINDOW_BYTES_BEFORE)
        return false;
    for (offset = start; offset < WINDOW_BYTES_BEFORE; offset += lengths[offset])
        visits[offset]++;
    return true;
}

/* One of any 15 adjacent bytes of code starts an instruction, and decoding from there arrives at
 * the IP. So a boundary is true if every start that arrives passes through it. Where none
 * arrives there is data in between, and the search moves closer. */
static size_t first_certain_boundary(CodeWindow *window)
{
    uint8_t lengths[WINDOW_BYTES_BEFORE] = {0}, visits[WINDOW_BYTES_BEFORE] = {0};
    for (size_t group = window->begin; group + INSTRUCTION_MAX_BYTES <= WINDOW_BYTES_BEFORE;
         group += INSTRUCTION_MAX_BYTES) {
        unsigned arrivals = 0;
        for (size_t start = group; start < group + INSTRUCTION_MAX_BYTES; start++)
            arrivals += follow(window, start, lengths, visits);
        if (!arrivals)
            continue;
        size_t offset = group;
        while (offset < WINDOW_BYTES_BEFORE && visits[offset] != arrivals)
            offset++;
        return offset;
    }
    return WINDOW_BYTES_BEFORE;
}

bool code_window_split(CodeWindow *window)
{
    int16_t index_at[WINDOW_BYTES];
    memset(index_at, -1, sizeof index_at);
    window->count = 0;
    const Outline *outline;
    for (size_t offset = first_certain_boundary(window); (outline = outline_at(window, offset));
         offset += outline->length) {
        size_t target = offset + (size_t)outline->distance;
        bool jumps = outline->flow == FLOW_BRANCH || outline->flow == FLOW_JUMP;
        index_at[offset] = window->count;
        window->entries[window->count++] = (WindowEntry){
            offset, outline->flow, jumps && target < WINDOW_BYTES ? (int16_t)target : -1};
    }
    for (WindowEntry *entry = window->entries; entry < window->entries + window->count; entry++)
        if (entry->target >= 0)
            entry->target = index_at[entry->target];
    window->at_ip = index_at[WINDOW_BYTES_BEFORE];
    return window->at_ip >= 0;
}

X86Instruction code_window_decode(const CodeWindow *window, int index)
{
    size_t offset = window->entries[index].offset;
    X86Instruction instruction = {.written = UINT32_MAX, .destination = REGISTER_NONE};
    instruction_decode(window->bytes + offset, window->end - offset, window->address + offset,
                       &instruction);
    return instruction;
}

static bool goes_on(const WindowEntry *entry)
{
    return entry->flow != FLOW_JUMP && entry->flow != FLOW_STOP;
}

int code_window_predecessors(const CodeWindow *window, int index, int *found, int limit)
{
    int count = 0;
    for (int i = 0; i < window->count; i++) {
        const WindowEntry *entry = &window->entries[i];
        if (entry->target != index && !(i + 1 == index && goes_on(entry)))
            continue;
        if (count < limit)
            found[count] = i;
        count++;
    }
    return count;
}

int code_window_route(const CodeWindow *window, int goal, int *route, int limit)
{
    int16_t came_from[WINDOW_BYTES], lengths[WINDOW_BYTES] = {0}, queue[WINDOW_BYTES];
    int head = 0, tail = 0;
    queue[tail++] = window->at_ip;
    lengths[window->at_ip] = 1;
    came_from[window->at_ip] = -1;
    while (head < tail && !lengths[goal]) {
        int from = queue[head++];
        const WindowEntry *entry = &window->entries[from];
        int successors[] = {goes_on(entry) && from + 1 < window->count ? from + 1 : -1,
                            entry->target};
        for (size_t i = 0; i < G_N_ELEMENTS(successors); i++) {
            int to = successors[i];
            if (to < 0 || lengths[to])
                continue;
            lengths[to] = lengths[from] + 1;
            came_from[to] = from;
            queue[tail++] = to;
        }
    }
    int length = lengths[goal];
    if (length > limit)
        return 0;
    for (int at = goal, i = length; i-- > 0; at = came_from[at])
        route[i] = at;
    return length;
}

static bool is_in_entries(const CodeWindow *window, uint64_t address)
{
    uint64_t offset = address - window->address;
    return offset >= window->entries[0].offset &&
           offset <= window->entries[window->count - 1].offset;
}

/* This needs no boundaries: 32 bits that lead exactly to the IP do not occur by chance. */
int code_window_far_jumps(const CodeWindow *window, X86Instruction *found, int limit)
{
    uint8_t code[(2 * FAR_PAGES + 1) * BASE_PAGE_BYTES] = {0};
    uint64_t ip = window->address + WINDOW_BYTES_BEFORE;
    uint64_t start = (MAX(ip / BASE_PAGE_BYTES, FAR_PAGES) - FAR_PAGES) * BASE_PAGE_BYTES;
    for (size_t at = 0; at < sizeof code; at += BASE_PAGE_BYTES)
        window->reader.read(window->reader.context, window->pid, start + at, code + at,
                            BASE_PAGE_BYTES);
    static const struct {
        uint8_t opcode, length;
    } forms[] = {{0xe9, 5}, {0x0f, 6}}; /* jmp and jcc */
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        size_t length = forms[i].length;
        const uint8_t *end = code + sizeof code - length;
        for (const uint8_t *at = code; (at = memchr(at, forms[i].opcode, end - at)); at++) {
            uint64_t address = start + (at - code);
            int32_t distance;
            memcpy(&distance, at + length - sizeof distance, sizeof distance);
            X86Instruction jump;
            if (address + length + distance != ip || is_in_entries(window, address) ||
                !instruction_outline(at, length, address, &jump) || jump.constant != ip)
                continue;
            if (count < limit)
                found[count] = jump;
            count++;
        }
    }
    return count;
}
