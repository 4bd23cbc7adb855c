#include "collector/sampler/timer/x86/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define CALLEE_SAVED                                                                     \
    (REGISTER_BIT(REGISTER_BX) | REGISTER_BIT(REGISTER_BP) | REGISTER_BIT(REGISTER_SP) | \
     UINT32_C(0xf) << (REGISTER_R8 + 4))

static Register register_index(ZydisRegister name)
{
    static const uint8_t low[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                  REGISTER_SP, REGISTER_BP, REGISTER_SI, REGISTER_DI};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return REGISTER_NONE;
    unsigned number = whole - ZYDIS_REGISTER_RAX;
    return number < 8 ? low[number] : REGISTER_R8 + number - 8;
}

static void set_outline(const ZydisDecodedInstruction *decoded, uint64_t address,
                        X86Instruction *out)
{
    *out = (X86Instruction){.address = address,
                            .length = decoded->length,
                            .condition = CONDITION_UNKNOWN,
                            .destination = REGISTER_NONE,
                            .memory = {.base = REGISTER_NONE, .index = REGISTER_NONE}};
    bool relative = decoded->raw.imm[0].is_relative;
    if (relative)
        out->constant = address + decoded->length + decoded->raw.imm[0].value.u;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        out->flow = relative ? FLOW_BRANCH : FLOW_NEXT;
        if ((decoded->opcode & 0xf0) == 0x70 || (decoded->opcode & 0xf0) == 0x80)
            out->condition = decoded->opcode & 0xf;
        break;
    case ZYDIS_CATEGORY_UNCOND_BR:
        out->flow = relative ? FLOW_JUMP : FLOW_STOP;
        break;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
        out->flow = FLOW_CALL;
        break;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
        out->flow = FLOW_STOP;
        break;
    default:
        if (decoded->mnemonic == ZYDIS_MNEMONIC_UD2 || decoded->mnemonic == ZYDIS_MNEMONIC_HLT)
            out->flow = FLOW_STOP;
    }
}

static MemoryOperand memory_operand(const ZydisDecodedInstruction *decoded,
                                    const ZydisDecodedOperandMem *from, uint64_t address)
{
    MemoryOperand memory = {
        .displacement = from->disp.value,
        .base = register_index(from->base),
        .index = register_index(from->index),
        .scale = from->scale,
        .narrow = decoded->address_width == 32,
        .thread_local = from->segment == ZYDIS_REGISTER_FS && from->type != ZYDIS_MEMOP_TYPE_AGEN,
        .vector_index = from->type == ZYDIS_MEMOP_TYPE_VSIB,
    };
    if (from->base == ZYDIS_REGISTER_RIP || from->base == ZYDIS_REGISTER_EIP)
        memory.displacement = (int64_t)(address + decoded->length + (uint64_t)from->disp.value);
    return memory;
}

/* A prefetch counts as a load: in a loop that prefetches well, that is where the thread waits. */
static bool names_memory_idly(const ZydisDecodedInstruction *decoded)
{
    return decoded->meta.category == ZYDIS_CATEGORY_WIDENOP ||
           decoded->meta.category == ZYDIS_CATEGORY_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_NOP;
}

/* Their addresses depend on more than the operand shows. */
static bool has_hidden_offset(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        return operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    case ZYDIS_MNEMONIC_XLAT:
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_LEAVE:
        return true;
    default:
        return false;
    }
}

static Operation operation_of(const ZydisDecodedOperand *operand)
{
    return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? OPERATION_STORE : OPERATION_LOAD;
}

static void set_string_access(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operand, X86Instruction *out)
{
    bool is_target = register_index(operand->mem.base) == REGISTER_DI;
    out->string_bytes = operand->size / 8;
    out->string_target |= is_target;
    out->string_source |= !is_target;
    out->repeated = decoded->attributes &
                    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    out->written |= REGISTER_BIT(is_target ? REGISTER_DI : REGISTER_SI);
    if (is_target || !out->operation)
        out->operation = operation_of(operand);
    out->opaque |= decoded->address_width != 64 || operand->mem.segment == ZYDIS_REGISTER_FS;
}

static void set_access(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                       X86Instruction *out)
{
    for (const ZydisDecodedOperand *each = operands; each < operands + decoded->operand_count;
         each++) {
        if (each->type != ZYDIS_OPERAND_TYPE_MEMORY || names_memory_idly(decoded))
            continue;
        if (each->mem.type == ZYDIS_MEMOP_TYPE_AGEN || each->mem.type == ZYDIS_MEMOP_TYPE_MIB) {
            out->memory = memory_operand(decoded, &each->mem, out->address);
            return;
        }
        out->opaque |=
            each->mem.segment == ZYDIS_REGISTER_GS || has_hidden_offset(decoded, operands);
        if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP) {
            set_string_access(decoded, each, out);
            continue;
        }
        out->memory = memory_operand(decoded, &each->mem, out->address);
        out->operation = operation_of(each);
        out->locked =
            decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;
        /* Zydis gives a push's slot as the stack pointer after it. */
        if (each->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
            out->memory.base == REGISTER_SP && out->operation == OPERATION_STORE)
            out->memory.displacement = -(int64_t)(each->size / 8);
        return;
    }
}

static uint32_t written_registers(const ZydisDecodedInstruction *decoded,
                                  const ZydisDecodedOperand *operands)
{
    uint32_t written = 0;
    for (unsigned i = 0; i < decoded->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= REGISTER_BIT(register_index(operands[i].reg.value));
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        written |= REGISTER_BIT(REGISTER_FLAGS);
    return written & ~REGISTER_BIT(REGISTER_NONE);
}

static Computation computation_of(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return COMPUTE_COPY;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return COMPUTE_SIGN_EXTEND;
    case ZYDIS_MNEMONIC_LEA:
        return COMPUTE_ADDRESS;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return COMPUTE_ADD;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
        return COMPUTE_SUBTRACT;
    case ZYDIS_MNEMONIC_IMUL:
        return COMPUTE_MULTIPLY;
    case ZYDIS_MNEMONIC_AND:
        return COMPUTE_AND;
    case ZYDIS_MNEMONIC_OR:
        return COMPUTE_OR;
    case ZYDIS_MNEMONIC_XOR:
        return COMPUTE_XOR;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHLX:
        return COMPUTE_SHIFT_LEFT;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SHRX:
        return COMPUTE_SHIFT_RIGHT;
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SARX:
        return COMPUTE_SHIFT_SIGNED;
    case ZYDIS_MNEMONIC_CMP:
        return COMPUTE_COMPARE;
    case ZYDIS_MNEMONIC_TEST:
        return COMPUTE_TEST;
    default:
        return COMPUTE_UNKNOWN;
    }
}

static Input input_of(const ZydisDecodedOperand *operand, X86Instruction *out)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        out->constant = operand->imm.value.u;
        return (Input){.kind = INPUT_CONSTANT, .bits = 64};
    }
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return (Input){.kind = INPUT_MEMORY, .bits = operand->size};
    Register index = register_index(operand->reg.value);
    bool high_byte =
        operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
    if (index == REGISTER_NONE || high_byte)
        return (Input){.kind = INPUT_NONE};
    return (Input){INPUT_REGISTER, index, operand->size};
}

static void set_stack_computation(const ZydisDecodedInstruction *decoded,
                                  const ZydisDecodedOperand *operands, X86Instruction *out)
{
    if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        register_index(operands[0].reg.value) == REGISTER_SP)
        return;
    out->computation = decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ? COMPUTE_SUBTRACT : COMPUTE_ADD;
    out->destination = REGISTER_SP;
    out->bits = 64;
    out->inputs[0] = (Input){INPUT_REGISTER, REGISTER_SP, 64};
    out->inputs[1] = (Input){.kind = INPUT_CONSTANT, .bits = 64};
    out->constant = decoded->operand_width / 8;
}

static void set_computation(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands, X86Instruction *out)
{
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH || decoded->mnemonic == ZYDIS_MNEMONIC_POP) {
        set_stack_computation(decoded, operands, out);
        return;
    }
    Computation computation = computation_of(decoded->mnemonic);
    unsigned count = decoded->operand_count_visible;
    if (computation == COMPUTE_UNKNOWN || (computation == COMPUTE_MULTIPLY && count == 1))
        return;
    Input first = input_of(&operands[0], out);
    if (computation < COMPUTE_COMPARE) {
        /* A narrower result is merged into what the register held. */
        if (first.kind != INPUT_REGISTER || first.bits < 32)
            return;
        out->destination = first.index;
    }
    out->computation = computation;
    out->bits = first.bits;
    if (computation <= COMPUTE_ADDRESS) {
        out->inputs[0] = input_of(&operands[1], out);
    } else if (count == 1) {
        out->inputs[0] = first;
        out->inputs[1] = (Input){.kind = INPUT_CONSTANT, .bits = 64};
        out->constant = 1;
    } else {
        out->inputs[0] = input_of(&operands[count - 2], out);
        out->inputs[1] = input_of(&operands[count - 1], out);
    }
}

static bool is_quick(const ZydisDecodedInstruction *decoded)
{
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_AVX:
    case ZYDIS_CATEGORY_AVX2:
    case ZYDIS_CATEGORY_AVX512:
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LOGICAL_FP:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_SSE:
    case ZYDIS_CATEGORY_VFMA:
        return !strstr(name, "div") && !strstr(name, "sqrt");
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_LEA;
    }
}

static ZydisDecoder new_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

bool instruction_outline(const uint8_t *code, size_t size, uint64_t address, X86Instruction *out)
{
    ZydisDecoder decoder = new_decoder();
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
        return false;
    set_outline(&decoded, address, out);
    return true;
}

bool instruction_decode(const uint8_t *code, size_t size, uint64_t address, X86Instruction *out)
{
    ZydisDecoder decoder = new_decoder();
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &decoded, operands)))
        return false;
    set_outline(&decoded, address, out);
    out->written = out->flow == FLOW_CALL ? ~CALLEE_SAVED : written_registers(&decoded, operands);
    out->quick = is_quick(&decoded);
    set_access(&decoded, operands, out);
    set_computation(&decoded, operands, out);
    return true;
}
