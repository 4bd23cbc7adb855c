#include "symbolize/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "symbolize/frame_rules.h"
#include "symbolize/symbol_table.h"

enum { RBP = 6, RSP = 7, RIP = 16, REGISTER_COUNT = 17, MAX_OPERANDS = 16 };

/* rbx, rbp and r12 to r15 */
#define CALLEE_SAVED 0xf048U

typedef struct {
    Elf *elf;
    FrameRules *rules;
    SymbolTable *symbols;
    bool needed_debug_frame;
} Tables;

struct Unwinder {
    ImageMap *images;
    GHashTable *tables; /* by Module */
};

typedef struct {
    uint64_t value[REGISTER_COUNT];
    uint32_t known;
} Registers;

typedef struct {
    Registers registers;
    uint64_t cfa;
    uint64_t stack_address;
    ProtobufCBinaryData stack;
} Cursor;

static void free_tables(void *pointer)
{
    Tables *tables = pointer;
    frame_rules_free(tables->rules);
    symbol_table_free(tables->symbols);
    elf_end(tables->elf);
    g_free(tables);
}

Unwinder *unwinder_new(ImageMap *images)
{
    Unwinder *unwinder = g_new0(Unwinder, 1);
    unwinder->images = images;
    unwinder->tables = g_hash_table_new_full(NULL, NULL, NULL, free_tables);
    return unwinder;
}

static Tables *tables_of(Unwinder *unwinder, const Module *module)
{
    Tables *tables = g_hash_table_lookup(unwinder->tables, module);
    if (tables)
        return tables;
    tables = g_new0(Tables, 1);
    tables->elf = module->binary ? binary_begin_elf(module->binary) : NULL;
    tables->rules = frame_rules_new(module->binary, tables->elf);
    tables->symbols = symbol_table_new(tables->elf);
    g_hash_table_insert(unwinder->tables, (void *)module, tables);
    return tables;
}

static bool read_word(const Cursor *cursor, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - cursor->stack_address;
    if (offset >= cursor->stack.len || cursor->stack.len - offset < sizeof *word)
        return false;
    memcpy(word, cursor->stack.data + offset, sizeof *word);
    return true;
}

static bool read_register(const Cursor *cursor, uint64_t number, uint64_t offset, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(cursor->registers.known >> number & 1))
        return false;
    *value = cursor->registers.value[number] + offset;
    return true;
}

/* Compilers describe frames, realigned ones and signal frames too, with these few operations. Each
 * replaces or changes one value, so no stack of operands is needed. */
static bool evaluate(const Cursor *cursor, const Dwarf_Op *ops, size_t count, uint64_t *value,
                     bool *is_address)
{
    *value = cursor->cfa;
    *is_address = true;
    bool ok = count > 0 && count <= MAX_OPERANDS;
    for (const Dwarf_Op *op = ops; ok && op < ops + count; op++) {
        if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
            ok = read_register(cursor, op->atom - DW_OP_breg0, op->number, value);
        } else if (op->atom == DW_OP_bregx) {
            ok = read_register(cursor, op->number, op->number2, value);
        } else if (op->atom == DW_OP_regx) {
            ok = read_register(cursor, op->number, 0, value);
            *is_address = false;
        } else if (op->atom == DW_OP_plus_uconst) {
            *value += op->number;
        } else if (op->atom == DW_OP_deref) {
            ok = read_word(cursor, *value, value);
        } else if (op->atom == DW_OP_stack_value) {
            *is_address = false;
        } else {
            ok = op->atom == DW_OP_call_frame_cfa;
        }
    }
    return ok;
}

static bool recover_register(const Cursor *cursor, Dwarf_Frame *rules, int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    bool is_address;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return false;
    /* libdw's defaults for registers without a rule are not the ABI's. */
    if (count == 0)
        return (CALLEE_SAVED >> number & 1) && read_register(cursor, (uint64_t)number, 0, value);
    return evaluate(cursor, ops, count, value, &is_address) &&
           (!is_address || read_word(cursor, *value, value));
}

static bool step_by_rules(Cursor *cursor, Dwarf_Frame *rules)
{
    Dwarf_Op *ops;
    size_t count;
    uint64_t cfa;
    bool is_address;
    if (dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(cursor, ops, count, &cfa, &is_address))
        return false;
    cursor->cfa = cfa;
    Registers caller = {.known = 1U << RSP, .value[RSP] = cfa};
    /* No function expects the other registers to outlast a call, unless a signal interrupted it. */
    bool is_signal = false;
    dwarf_frame_info(rules, NULL, NULL, &is_signal);
    uint32_t wanted = is_signal ? ~(1U << RSP) : CALLEE_SAVED | 1U << RIP;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if ((wanted >> number & 1) &&
            recover_register(cursor, rules, number, &caller.value[number]))
            caller.known |= 1U << number;
    }
    cursor->registers = caller;
    return caller.known >> RIP & 1;
}

static bool step_by_frame_pointer(Cursor *cursor)
{
    uint64_t frame;
    Registers caller = {.known = 1U << RSP | 1U << RBP | 1U << RIP};
    if (!read_register(cursor, RBP, 0, &frame) || frame < cursor->registers.value[RSP] ||
        !read_word(cursor, frame, &caller.value[RBP]) ||
        !read_word(cursor, frame + 8, &caller.value[RIP]))
        return false;
    caller.value[RSP] = frame + 16;
    cursor->registers = caller;
    return true;
}

size_t unwinder_walk(Unwinder *unwinder, const Np__Event *event,
                     StackFrame frames[UNWIND_MAX_FRAMES])
{
    const Np__SavedStack *saved = event->saved_stack;
    if (saved->n_registers < REGISTER_COUNT)
        return 0;
    Cursor cursor = {.stack_address = saved->registers[RSP], .stack = saved->stack};
    memcpy(cursor.registers.value, saved->registers, sizeof cursor.registers.value);
    cursor.registers.known = (1U << REGISTER_COUNT) - 1;
    /* The other addresses lie after the instruction that they stand for. */
    if (saved->call == NP__SAVED_STACK__CALL__FAULT)
        cursor.registers.value[RIP]++;

    size_t depth = 0;
    for (bool more = true; more && depth < UNWIND_MAX_FRAMES;) {
        uint64_t pc = cursor.registers.value[RIP];
        const Image *image = image_map_find(unwinder->images, event->pid, event->time_ns, pc - 1);
        if (!image) {
            frames[depth] = (StackFrame){pc, NULL, ""};
            return depth + (pc != 0);
        }
        Tables *tables = tables_of(unwinder, image->module);
        uint64_t address = pc - 1 - image->bias;
        const char *symbol = symbol_table_function(tables->symbols, address);
        frames[depth++] = (StackFrame){pc, image->module, symbol ? symbol : ""};
        /* Only Go is sure to keep frame pointers. Elsewhere a guess could skip the true caller. */
        Dwarf_Frame *rules = frame_rules_at(tables->rules, address);
        const Binary *binary = image->module->binary;
        more = rules ? step_by_rules(&cursor, rules)
                     : binary && binary->is_go && step_by_frame_pointer(&cursor);
    }
    return depth;
}

uint64_t saved_stack_ip(const Np__SavedStack *saved)
{
    return saved->n_registers < REGISTER_COUNT ? 0 : saved->registers[RIP];
}

/* What glibc calls them, where it is linked into the program. */
static bool is_string_routine(const char *symbol)
{
    return symbol && (g_str_has_prefix(symbol, "__mem") || g_str_has_prefix(symbol, "__wmem") ||
                      g_str_has_prefix(symbol, "__str") || g_str_has_prefix(symbol, "__stp"));
}

bool unwinder_is_in_helper(Unwinder *unwinder, const Image *image, uint64_t ip)
{
    const Binary *binary = image->module->binary;
    bool is_users = image->module->role == MODULE_USER;
    if (!binary || (is_users && (!binary->is_program || binary->has_interpreter)))
        return false;
    Tables *tables = tables_of(unwinder, image->module);
    uint64_t address = ip - image->bias;
    if (is_users && !is_string_routine(symbol_table_function(tables->symbols, address)))
        return false;

    /* Unwinding a stack of one word succeeds only where that word is the return address. */
    uint64_t word = 1;
    Cursor cursor = {.registers.known = 1U << RSP, .stack = {sizeof word, (uint8_t *)&word}};
    Dwarf_Frame *rules = frame_rules_at(tables->rules, address);
    return rules && step_by_rules(&cursor, rules) && cursor.cfa == sizeof word;
}

bool unwinder_newly_needs_debug_frame(Unwinder *unwinder, const Image *image, uint64_t ip)
{
    Tables *tables = tables_of(unwinder, image->module);
    if (tables->needed_debug_frame)
        return false;
    tables->needed_debug_frame = frame_rules_are_for_debuggers(tables->rules, ip - image->bias);
    return tables->needed_debug_frame;
}

void unwinder_free(Unwinder *unwinder)
{
    if (!unwinder)
        return;
    g_hash_table_unref(unwinder->tables);
    g_free(unwinder);
}
