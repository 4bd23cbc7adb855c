#include "symbolize/machine_code.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "symbolize/demangle.h"
#include "symbolize/linkage.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, XMM0 = 17, UPPER_HALF = 16 };

#define CALLEE_SAVED (UINT64_C(1) << RBX | 1 << RBP | 1 << RSP | 0xf << 12)

const CallingConvention calling_convention = {
    RAX, RSP, sizeof(uint64_t), {RDI, RSI, RDX, RCX, R8, R9}};

enum { WINDOW_BYTES = 4096, CACHED_OPERATIONS = 1 << 13 };

/* One function is read again and again, once for each call in it that allocates. */
typedef struct {
    uint64_t window_address;
    size_t window_bytes;
    uint8_t window[WINDOW_BYTES];
    MachineOp operations[CACHED_OPERATIONS]; /* by address; an empty one has no `next` */
} Cache;

struct MachineCode {
    const Binary *binary;
    const SymbolTable *symbols;
    GHashTable *imports;
    Cache *cache;
    ZydisDecoder decoder;
};

typedef struct {
    uint64_t address;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

MachineCode *machine_code_new(const Binary *binary, const SymbolTable *symbols)
{
    MachineCode *code = g_new(MachineCode, 1);
    *code = (MachineCode){binary, symbols, linkage_imports(binary), g_new0(Cache, 1)};
    ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code;
}

static bool decode(const MachineCode *code, uint64_t address, Decoded *decoded)
{
    Cache *cache = code->cache;
    uint64_t within = address - cache->window_address;
    if (within >= cache->window_bytes ||
        cache->window_bytes - within < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        cache->window_address = address;
        cache->window_bytes = binary_read(code->binary, address, cache->window, WINDOW_BYTES);
        within = 0;
    }
    decoded->address = address;
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&code->decoder, cache->window + within,
                                               cache->window_bytes - within, &decoded->instruction,
                                               decoded->operands));
}

/* 0 for an operand that depends on a register. */
static uint64_t absolute_address(const Decoded *decoded, const ZydisDecodedOperand *operand)
{
    ZyanU64 address = 0;
    ZydisCalcAbsoluteAddress(&decoded->instruction, operand, decoded->address, &address);
    return address;
}

/* The slot that a stub in the procedure linkage table jumps through, or 0. */
static uint64_t slot_of_stub(const MachineCode *code, uint64_t address)
{
    Decoded decoded;
    if (!decode(code, address, &decoded) ||
        (decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
         !decode(code, address + decoded.instruction.length, &decoded)))
        return 0;
    return decoded.instruction.mnemonic == ZYDIS_MNEMONIC_JMP
               ? absolute_address(&decoded, decoded.operands)
               : 0;
}

static void find_target(const MachineCode *code, const Decoded *decoded, MachineOp *operation)
{
    uint64_t slot = absolute_address(decoded, decoded->operands);
    ElfSymbol function;
    if (decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        operation->target = slot;
        if (symbol_table_find_function(code->symbols, slot, &function)) {
            g_autofree char *name = function.address == slot ? demangle(function.name) : NULL;
            operation->callee = g_intern_string(name);
            return;
        }
        slot = slot_of_stub(code, slot);
    }
    operation->callee = g_intern_string(g_hash_table_lookup(code->imports, (void *)slot));
    if (operation->callee)
        operation->target = 0;
}

/* What follows such a call belongs to another path. A wrong guess only leaves a path unfollowed. */
static bool reports_failure(const char *function)
{
    static const char *const words[] = {"abort", "error", "exit",  "fail",   "fatal",
                                        "panic", "_stop", "throw", "_Unwind"};
    /* As malloc_or_exit does, these come back. */
    if (!function || strstr(function, "alloc_or_"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strstr(function, words[i]))
            return true;
    }
    return false;
}

static Lead lead_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return LEADS_TO_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return LEADS_TO_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return LEADS_TO_JUMP;
    case ZYDIS_CATEGORY_RET:
        return LEADS_TO_RETURN;
    default:
        return instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       instruction->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? LEADS_NOWHERE
                   : LEADS_ON;
    }
}

static uint8_t number_of(ZydisRegister name)
{
    static const uint8_t by_encoding[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    uint8_t id = (uint8_t)ZydisRegisterGetId(whole);
    if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64)
        return id < G_N_ELEMENTS(by_encoding) ? by_encoding[id] : id;
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM && id < UPPER_HALF ? XMM0 + id
                                                                                 : NO_REGISTER;
}

/* NO_REGISTER for an operand that is none. `half` is 1 for the upper half of a vector. */
static uint8_t register_of(const ZydisDecodedOperand *operand, int half)
{
    uint8_t number =
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : NO_REGISTER;
    return number != NO_REGISTER && number >= XMM0 ? number + half * UPPER_HALF : number;
}

static Move memory_move(const Decoded *decoded, const ZydisDecodedOperand *memory, Move move)
{
    move.base = number_of(memory->mem.base);
    move.is_indexed = memory->mem.index != ZYDIS_REGISTER_NONE;
    move.offset += memory->mem.base == ZYDIS_REGISTER_RIP
                       ? (int64_t)absolute_address(decoded, memory)
                       : memory->mem.disp.value;
    return memory->mem.segment == ZYDIS_REGISTER_FS ? (Move){0} : move;
}

static Move move_between(const Decoded *decoded, const ZydisDecodedOperand *to, int to_half,
                         const ZydisDecodedOperand *from, int from_half)
{
    Move move = {MOVE_COPY, register_of(to, to_half), register_of(from, from_half)};
    if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        move.kind = MOVE_STORE;
        move.offset = to_half * (int64_t)sizeof(uint64_t);
        return memory_move(decoded, to, move);
    }
    if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        move.kind = MOVE_LOAD;
        move.offset = from_half * (int64_t)sizeof(uint64_t);
        return memory_move(decoded, from, move);
    }
    move.base = move.from;
    return move.from == NO_REGISTER ? (Move){0} : move;
}

static void find_vector_moves(const Decoded *decoded, Move moves[2])
{
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    /* With AVX, the operand that supplies the lower half is a third one. */
    int extra = decoded->instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU:
        moves[0] = move_between(decoded, to, 0, from, 0);
        moves[1] = move_between(decoded, to, 1, from, 1);
        break;
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
    case ZYDIS_MNEMONIC_MOVHPS:
    case ZYDIS_MNEMONIC_VMOVHPS:
        if (to->type != ZYDIS_OPERAND_TYPE_REGISTER)
            break;
        moves[0] = move_between(decoded, to, 0, to + extra, 0);
        moves[1] = move_between(decoded, to, 1, from + extra, 0);
        break;
    default:
        break;
    }
}

static void find_moves(const Decoded *decoded, Move moves[2])
{
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool is_wide = decoded->instruction.operand_width == 64;
    bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    uint8_t written = register_of(to, 0);
    const int64_t word = sizeof(uint64_t);
    if ((mnemonic == ZYDIS_MNEMONIC_MOV && is_wide) || mnemonic == ZYDIS_MNEMONIC_MOVQ ||
        mnemonic == ZYDIS_MNEMONIC_VMOVQ) {
        moves[0] = move_between(decoded, to, 0, from, 0);
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        moves[0] = (Move){MOVE_STORE, NO_REGISTER, written, RSP, .offset = -word};
        moves[1] = (Move){MOVE_ADDRESS, RSP, .base = RSP, .offset = -word};
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        moves[0] = (Move){MOVE_LOAD, written, .base = RSP};
        moves[1] = (Move){MOVE_ADDRESS, RSP, .base = RSP, .offset = word};
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && is_wide) {
        moves[0] = memory_move(decoded, from, (Move){MOVE_ADDRESS, written});
    } else if (is_wide && written != NO_REGISTER &&
               (mnemonic == ZYDIS_MNEMONIC_ADD ||
                (is_constant &&
                 (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_AND)))) {
        int64_t value = is_constant ? from->imm.value.s : 0;
        moves[0] = (Move){MOVE_ADDRESS, written, .base = written,
                          .is_indexed = !is_constant || mnemonic == ZYDIS_MNEMONIC_AND,
                          .offset = mnemonic == ZYDIS_MNEMONIC_ADD   ? value
                                    : mnemonic == ZYDIS_MNEMONIC_SUB ? -value
                                                                     : 0};
    } else {
        find_vector_moves(decoded, moves);
    }
}

static void find_condition(const Decoded *decoded, MachineOp *operation)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    uint8_t first = register_of(&decoded->operands[0], 0);
    operation->sets_flags =
        operation->lead == LEADS_TO_CALL || (flags && (flags->modified | flags->undefined));
    operation->tested = instruction->mnemonic == ZYDIS_MNEMONIC_TEST &&
                                first == register_of(&decoded->operands[1], 0)
                            ? first
                            : NO_REGISTER;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_JZ || instruction->mnemonic == ZYDIS_MNEMONIC_JNZ)
        operation->condition = instruction->mnemonic == ZYDIS_MNEMONIC_JZ ? IF_ZERO : IF_NOT_ZERO;
}

static bool read_operation(const MachineCode *code, uint64_t address, MachineOp *operation)
{
    Decoded decoded;
    if (!decode(code, address, &decoded))
        return false;
    *operation = (MachineOp){address, address + decoded.instruction.length,
                             .lead = lead_of(&decoded.instruction)};
    find_condition(&decoded, operation);
    if (operation->lead == LEADS_ON)
        find_moves(&decoded, operation->moves);
    else if (operation->lead < LEADS_TO_RETURN)
        find_target(code, &decoded, operation);
    if (operation->lead == LEADS_TO_CALL) {
        operation->clobbered = ~CALLEE_SAVED;
        operation->lead = reports_failure(operation->callee) ? LEADS_NOWHERE : LEADS_TO_CALL;
        return true;
    }
    for (size_t i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        for (int half = 0; half < 2; half++) {
            uint8_t number = register_of(operand, half);
            if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && number != NO_REGISTER)
                operation->clobbered |= UINT64_C(1) << number;
        }
    }
    return true;
}

bool machine_code_decode(const MachineCode *code, uint64_t address, MachineOp *operation)
{
    MachineOp *cached = &code->cache->operations[address % CACHED_OPERATIONS];
    if ((cached->address != address || !cached->next) && !read_operation(code, address, cached))
        return false;
    *operation = *cached;
    return true;
}

uint64_t machine_op_successor(const MachineOp *operation, int number)
{
    if (operation->lead == LEADS_TO_JUMP)
        return number == 0 ? operation->target : 0;
    if (number == 0)
        return operation->lead <= LEADS_TO_BRANCH ? operation->next : 0;
    return operation->lead == LEADS_TO_BRANCH ? operation->target : 0;
}

bool machine_code_call_before(const MachineCode *code, uint64_t return_address, MachineOp *call)
{
    /* A direct call has five bytes, and one through the global offset table six. */
    for (uint64_t bytes = 5; bytes <= 6; bytes++) {
        if (machine_code_decode(code, return_address - bytes, call) &&
            call->lead == LEADS_TO_CALL && call->next == return_address && call->callee)
            return true;
    }
    return false;
}

bool machine_code_function(const MachineCode *code, uint64_t address, ElfSymbol *function)
{
    return symbol_table_find_function(code->symbols, address, function) ||
           linkage_find_function(code->binary, address, function);
}

void machine_code_free(MachineCode *code)
{
    if (!code)
        return;
    g_hash_table_unref(code->imports);
    g_free(code->cache);
    g_free(code);
}
