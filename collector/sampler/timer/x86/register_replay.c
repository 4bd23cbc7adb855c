#include "collector/sampler/timer/x86/register_replay.h"

#include "base/page.h"

#define MAX_EFFORT 200          /* look-ups of a register, since their tree can grow without end */
#define FRAME_BYTES (64 * 1024) /* around the stack pointer, where values do not last */

enum { CARRY = 1 << 0, PARITY = 1 << 2, ZERO = 1 << 6, SIGN = 1 << 7, OVERFLOW = 1 << 11 };

static uint64_t truncated(uint64_t value, unsigned bits)
{
    return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (truncated(value, bits) ^ sign) - sign;
}

static bool load(const RegisterReplay *replay, uint64_t address, unsigned bits, uint64_t *value)
{
    *value = 0;
    size_t size = bits / 8;
    return replay->memory && size <= sizeof *value &&
           address % BASE_PAGE_BYTES + size <= BASE_PAGE_BYTES &&
           replay->memory->read(replay->memory->context, replay->pid, address, value, size) == size;
}

static bool load_again(RegisterReplay *replay, int position, unsigned bits, uint64_t *value)
{
    const X86Instruction *step = &replay->steps[position];
    uint64_t address;
    return replay->memory && !step->opaque && !step->memory.thread_local &&
           register_replay_address(replay, position, &address) &&
           address - replay->registers[REGISTER_SP] + FRAME_BYTES > 2 * FRAME_BYTES &&
           load(replay, address, bits, value);
}

static bool input_value(RegisterReplay *replay, int position, int which, uint64_t *value)
{
    const X86Instruction *step = &replay->steps[position];
    const Input *input = &step->inputs[which];
    switch (input->kind) {
    case INPUT_CONSTANT:
        *value = step->constant;
        return true;
    case INPUT_REGISTER:
        if (!register_replay_value(replay, position, input->index, value))
            return false;
        *value = truncated(*value, input->bits);
        return true;
    case INPUT_MEMORY:
        return load_again(replay, position, input->bits, value);
    default:
        return false;
    }
}

static uint64_t apply(const X86Instruction *step, uint64_t a, uint64_t b)
{
    unsigned shift = b & (step->bits == 64 ? 63 : 31);
    switch (step->computation) {
    case COMPUTE_SIGN_EXTEND:
        return sign_extended(a, step->inputs[0].bits);
    case COMPUTE_ADD:
        return a + b;
    case COMPUTE_SUBTRACT:
    case COMPUTE_COMPARE:
        return a - b;
    case COMPUTE_MULTIPLY:
        return a * b;
    case COMPUTE_AND:
    case COMPUTE_TEST:
        return a & b;
    case COMPUTE_OR:
        return a | b;
    case COMPUTE_XOR:
        return a ^ b;
    case COMPUTE_SHIFT_LEFT:
        return a << shift;
    case COMPUTE_SHIFT_RIGHT:
        return a >> shift;
    case COMPUTE_SHIFT_SIGNED:
        return (uint64_t)((int64_t)sign_extended(a, step->bits) >> shift);
    default:
        return a;
    }
}

static bool is_register(const Input *input, Register index)
{
    return input->kind == INPUT_REGISTER && input->index == index;
}

static bool result_of(RegisterReplay *replay, int position, uint64_t *value)
{
    const X86Instruction *step = &replay->steps[position];
    uint64_t a = 0, b = 0;
    if (step->computation == COMPUTE_ADDRESS) {
        if (!register_replay_address(replay, position, &a))
            return false;
    } else if (step->computation != COMPUTE_XOR ||
               !is_register(&step->inputs[1], step->destination)) {
        if (!input_value(replay, position, 0, &a) ||
            (step->computation > COMPUTE_ADDRESS && !input_value(replay, position, 1, &b)))
            return false;
    }
    *value = truncated(apply(step, a, b), step->bits);
    return true;
}

static bool from_later(RegisterReplay *replay, int position, Register index, uint64_t *value);

/* What a step added to a register, where that is all that it did to it. */
static bool find_addend(RegisterReplay *replay, int position, Register index, uint64_t *addend)
{
    const X86Instruction *step = &replay->steps[position];
    const Input *input = &step->inputs[1];
    if (step->computation == COMPUTE_ADDRESS) {
        *addend = step->memory.displacement;
        return step->memory.base == index && step->memory.index == REGISTER_NONE &&
               !step->memory.narrow;
    }
    if (step->computation != COMPUTE_ADD && step->computation != COMPUTE_SUBTRACT)
        return false;
    *addend = step->constant;
    if (input->kind != INPUT_CONSTANT && (input->kind != INPUT_REGISTER || input->index == index ||
                                          !from_later(replay, position + 1, input->index, addend)))
        return false;
    if (step->computation == COMPUTE_SUBTRACT)
        *addend = -*addend;
    return true;
}

/* A 32-bit step clears the upper half, which is taken to have been clear before it too. */
static bool undo(RegisterReplay *replay, int position, Register index, uint64_t *value)
{
    const X86Instruction *step = &replay->steps[position];
    uint64_t addend;
    if (step->destination != index || !find_addend(replay, position, index, &addend) ||
        !from_later(replay, position + 1, index, value))
        return false;
    *value = truncated(*value - addend, step->bits);
    return true;
}

static bool from_copy(RegisterReplay *replay, int position, Register index, uint64_t *value)
{
    const X86Instruction *step = &replay->steps[position];
    return step->computation == COMPUTE_COPY && is_register(&step->inputs[0], index) &&
           step->inputs[0].bits == 64 && from_later(replay, position + 1, step->destination, value);
}

static bool from_later(RegisterReplay *replay, int position, Register index, uint64_t *value)
{
    if (position > replay->sampled || replay->effort++ > MAX_EFFORT)
        return false;
    for (int i = position; i < replay->sampled; i++) {
        if (from_copy(replay, i, index, value))
            return true;
        if (replay->steps[i].written & REGISTER_BIT(index))
            return undo(replay, i, index, value);
    }
    *value = replay->registers[index];
    return true;
}

bool register_replay_value(RegisterReplay *replay, int position, Register index, uint64_t *value)
{
    if (from_later(replay, position, index, value))
        return true;
    if (replay->effort++ > MAX_EFFORT)
        return false;
    for (int i = position; i-- > 0;) {
        if (replay->steps[i].written & REGISTER_BIT(index))
            return replay->steps[i].destination == index && result_of(replay, i, value);
        if (from_copy(replay, i, index, value))
            return true;
    }
    *value = replay->registers[index];
    return replay->sampled == 0;
}

bool register_replay_address(RegisterReplay *replay, int position, uint64_t *address)
{
    const MemoryOperand *memory = &replay->steps[position].memory;
    uint64_t base = 0, index = 0;
    if ((memory->base != REGISTER_NONE &&
         !register_replay_value(replay, position, memory->base, &base)) ||
        (memory->index != REGISTER_NONE &&
         !register_replay_value(replay, position, memory->index, &index)))
        return false;
    *address = truncated(base + index * memory->scale + (uint64_t)memory->displacement,
                         memory->narrow ? 32 : 64);
    return true;
}

bool register_replay_confirms_load(RegisterReplay *replay, int position, uint64_t address)
{
    const X86Instruction *step = &replay->steps[position];
    uint64_t loaded, stored;
    return (step->computation == COMPUTE_COPY || step->computation == COMPUTE_SIGN_EXTEND) &&
           step->inputs[0].kind == INPUT_MEMORY &&
           from_later(replay, position + 1, step->destination, &loaded) &&
           load(replay, address, step->inputs[0].bits, &stored) &&
           stored == truncated(loaded, step->inputs[0].bits);
}

static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool plain[] = {flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
                          flags & SIGN,     flags & PARITY, less,         less || flags & ZERO};
    return plain[condition / 2] != (condition & 1);
}

static bool flags_match(RegisterReplay *replay, int position)
{
    const X86Instruction *step = &replay->steps[position];
    uint64_t a, b, flags = replay->registers[REGISTER_FLAGS];
    if (step->computation < COMPUTE_COMPARE || !input_value(replay, position, 0, &a) ||
        !input_value(replay, position, 1, &b))
        return true;
    uint64_t result = truncated(apply(step, a, b), step->bits);
    bool borrows = step->computation == COMPUTE_COMPARE && a < truncated(b, step->bits);
    uint64_t expected = (result ? 0 : ZERO) | (result >> (step->bits - 1) ? SIGN : 0) |
                        (borrows ? CARRY : 0) | (__builtin_parity(result & 0xff) ? 0 : PARITY);
    return (flags & (ZERO | SIGN | CARRY | PARITY)) == expected;
}

bool register_replay_is_possible(RegisterReplay *replay)
{
    uint64_t next = replay->registers[REGISTER_IP];
    for (int i = replay->count; i-- > 0; next = replay->steps[i].address) {
        const X86Instruction *step = &replay->steps[i];
        if (step->written & REGISTER_BIT(REGISTER_FLAGS))
            return flags_match(replay, i);
        if (step->flow != FLOW_BRANCH || step->condition == CONDITION_UNKNOWN ||
            step->constant == step->address + step->length)
            continue;
        if (condition_holds(step->condition, replay->registers[REGISTER_FLAGS]) !=
            (next == step->constant))
            return false;
    }
    return true;
}
