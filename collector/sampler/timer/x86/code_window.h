/* The code around an instruction pointer, split into instructions without help from ELF. */
#pragma once

#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/timer/x86/instruction.h"

/* Loops branch back from below, so the window reaches further that way. */
#define WINDOW_BYTES_BEFORE 384
#define WINDOW_BYTES_AFTER 768
#define WINDOW_BYTES (WINDOW_BYTES_BEFORE + WINDOW_BYTES_AFTER)

typedef struct {
    uint16_t offset;
    uint8_t flow;
    int16_t target; /* the index of the instruction that it may jump to, or -1 */
} WindowEntry;

/* What an instruction does to the flow. Neighbouring windows share most of theirs. */
typedef struct {
    uint8_t bytes[INSTRUCTION_MAX_BYTES];
    uint8_t length; /* 0 for none */
    uint8_t flow;
    int32_t distance; /* from its start to where it may jump */
} Outline;

#define KNOWN_OUTLINES 32768

/* Start from {0}. */
typedef struct {
    CodeReader reader;
    uint32_t pid;
    uint64_t address; /* of bytes[0] */
    size_t begin;     /* the bytes that could be read */
    size_t end;
    uint8_t bytes[WINDOW_BYTES];
    WindowEntry entries[WINDOW_BYTES]; /* adjacent instructions, by rising address */
    int count;
    int at_ip;
    Outline known[KNOWN_OUTLINES]; /* by the low bits of the address */
} CodeWindow;

/* False where there is no code at `ip`. */
bool code_window_read(CodeWindow *window, CodeReader reader, uint32_t pid, uint64_t ip);

uint64_t code_window_hash(const CodeWindow *window);

/* Fills in the entries. False where the bytes at the instruction pointer are no instruction. */
bool code_window_split(CodeWindow *window);

X86Instruction code_window_decode(const CodeWindow *window, int index);

/* The instructions that may run directly before one: at most `limit` of their indexes go to
 * `found`, and the result counts them all. A call stands for the unseen return from it. */
int code_window_predecessors(const CodeWindow *window, int index, int *found, int limit);

/* The shortest way on from the instruction pointer to `goal`, which is its last index.
 * Returns its length, or 0 where there is none within `limit`. */
int code_window_route(const CodeWindow *window, int goal, int *route, int limit);

/* The jumps to the instruction pointer from the few pages around the window: at most `limit` of
 * them go to `found`, and the result counts them all. */
int code_window_far_jumps(const CodeWindow *window, X86Instruction *found, int limit);
