#include "collector/agent/x86/frame_rule.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#define DWARF_RBP 6
#define DWARF_RSP 7
#define DWARF_RETURN_ADDRESS 16
#define MAX_REMEMBERED 8

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} Bytes;

typedef struct {
    FrameRule rule;
    bool is_outermost;
    bool returns; /* the return address lies just below the canonical frame address */
} Row;

typedef struct {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation;
    uintptr_t location;
    Row row;
    Row initial;
    Row remembered[MAX_REMEMBERED];
    unsigned remembered_count;
} Machine;

static uint64_t read_fixed(Bytes *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes->at, size);
    bytes->at += size;
    return value;
}

static uint64_t read_leb(Bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *bytes->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(Bytes *bytes)
{
    return read_leb(bytes, false);
}

static int64_t read_signed(Bytes *bytes)
{
    return (int64_t)read_leb(bytes, true);
}

/* The number alone, without the base that the encoding names. */
static uint64_t read_encoded(Bytes *bytes, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb(bytes, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2:
        return read_fixed(bytes, 2);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return read_fixed(bytes, 4);
    default:
        return read_fixed(bytes, 8);
    }
}

static Bytes open_record(const uint8_t *record)
{
    Bytes bytes = {record, NULL};
    uint64_t length = read_fixed(&bytes, 4);
    bytes.end = bytes.at + (length == UINT32_MAX ? 0 : length);
    return bytes;
}

static void set_cfa_register(Machine *machine, uint64_t number)
{
    machine->row.rule.cfa = number == DWARF_RSP   ? CFA_RSP
                            : number == DWARF_RBP ? CFA_RBP
                                                  : CFA_NONE;
}

static void set_register(Machine *machine, uint64_t number, RbpRule how, int64_t offset)
{
    if (number == DWARF_RETURN_ADDRESS) {
        machine->row.returns = how == RBP_AT_CFA && offset == -8;
    } else if (number == DWARF_RBP) {
        machine->row.rule.rbp = offset == (int16_t)offset ? how : RBP_LOST;
        machine->row.rule.rbp_offset = (int16_t)offset;
    }
}

static void restore_register(Machine *machine, uint64_t number)
{
    if (number == DWARF_RETURN_ADDRESS)
        machine->row.returns = machine->initial.returns;
    else
        set_register(machine, number, machine->initial.rule.rbp, machine->initial.rule.rbp_offset);
}

/* Compilers write one kind of expression: rbp plus an offset, loaded from or not. */
static bool read_rbp_expression(Bytes *bytes, bool loads, int64_t *offset)
{
    uint64_t length = read_unsigned(bytes);
    Bytes expression = {bytes->at, bytes->at + length};
    bytes->at = expression.end;
    if (length < 2 || *expression.at++ != DW_OP_breg6)
        return false;
    *offset = read_signed(&expression);
    if (loads && (expression.at == expression.end || *expression.at++ != DW_OP_deref))
        return false;
    return expression.at == expression.end;
}

static bool run_register_instruction(Machine *machine, Bytes *bytes, uint8_t opcode)
{
    uint64_t number = read_unsigned(bytes);
    int64_t offset = 0;
    RbpRule how = RBP_LOST;
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        offset = (int64_t)read_leb(bytes, opcode == DW_CFA_offset_extended_sf);
        offset *= machine->data_factor;
        how = RBP_AT_CFA;
        break;
    case DW_CFA_restore_extended:
        restore_register(machine, number);
        return true;
    case DW_CFA_same_value:
        how = RBP_UNCHANGED;
        break;
    case DW_CFA_undefined:
        machine->row.is_outermost |= number == DWARF_RETURN_ADDRESS;
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_unsigned(bytes);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        if (read_rbp_expression(bytes, false, &offset) && opcode == DW_CFA_expression)
            how = RBP_AT_RBP;
        break;
    default:
        return false;
    }
    set_register(machine, number, how, offset);
    return true;
}

static bool run_instruction(Machine *machine, Bytes *bytes)
{
    FrameRule *rule = &machine->row.rule;
    uint8_t opcode = *bytes->at++;
    uint8_t operand = opcode & 0x3f;
    int64_t offset = 0;
    switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        machine->location += operand * machine->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(bytes, 1U << (opcode - DW_CFA_advance_loc1)) * machine->code_factor;
        return true;
    case DW_CFA_offset:
        offset = (int64_t)read_unsigned(bytes) * machine->data_factor;
        set_register(machine, operand, RBP_AT_CFA, offset);
        return true;
    case DW_CFA_restore:
        restore_register(machine, operand);
        return true;
    case DW_CFA_def_cfa:
        set_cfa_register(machine, read_unsigned(bytes));
        rule->cfa_offset = (int32_t)read_unsigned(bytes);
        return true;
    case DW_CFA_def_cfa_sf:
        set_cfa_register(machine, read_unsigned(bytes));
        rule->cfa_offset = (int32_t)(read_signed(bytes) * machine->data_factor);
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa_register(machine, read_unsigned(bytes));
        return true;
    case DW_CFA_def_cfa_offset:
        rule->cfa_offset = (int32_t)read_unsigned(bytes);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        rule->cfa_offset = (int32_t)(read_signed(bytes) * machine->data_factor);
        return true;
    case DW_CFA_def_cfa_expression:
        rule->cfa = read_rbp_expression(bytes, true, &offset) ? CFA_BELOW_RBP : CFA_NONE;
        rule->cfa_offset = (int32_t)offset;
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(bytes);
        return true;
    default:
        return run_register_instruction(machine, bytes, opcode);
    }
}

static bool run(Machine *machine, Bytes bytes, uintptr_t instruction)
{
    while (bytes.at < bytes.end && machine->location <= instruction)
        if (!run_instruction(machine, &bytes))
            return false;
    return true;
}

static bool read_augmentation(Machine *machine, Bytes *bytes, const char *letters)
{
    if (*letters != 'z')
        return *letters == '\0';
    machine->has_augmentation = true;
    uint64_t length = read_unsigned(bytes);
    Bytes data = {bytes->at, bytes->at + length};
    bytes->at = data.end;
    while (*++letters) {
        if (*letters != 'R' && *letters != 'P' && *letters != 'L')
            return false; /* 'S' above all: a signal's frame ends the stack */
        uint8_t encoding = *data.at++;
        if (*letters == 'R')
            machine->address_encoding = encoding;
        else if (*letters == 'P')
            read_encoded(&data, encoding);
    }
    return true;
}

static bool run_common_entry(Machine *machine, const uint8_t *record)
{
    Bytes bytes = open_record(record);
    if (bytes.at == bytes.end || read_fixed(&bytes, 4) != 0)
        return false;
    bytes.at++; /* the version */
    const char *letters = (const char *)bytes.at;
    bytes.at += strlen(letters) + 1;
    machine->code_factor = read_unsigned(&bytes);
    machine->data_factor = read_signed(&bytes);
    if (read_unsigned(&bytes) != DWARF_RETURN_ADDRESS ||
        !read_augmentation(machine, &bytes, letters) || !run(machine, bytes, UINTPTR_MAX))
        return false;
    machine->initial = machine->row;
    return true;
}

/* The description of the last function that starts at or before the instruction. */
static const uint8_t *search_table(const uint8_t *header, uintptr_t instruction, uintptr_t *start)
{
    if (header[0] != 1 || header[2] == DW_EH_PE_omit ||
        header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    Bytes bytes = {header + 4, NULL};
    read_encoded(&bytes, header[1]);
    uint64_t high = read_encoded(&bytes, header[2]);
    const int32_t(*table)[2] = (const int32_t(*)[2])bytes.at;
    uint64_t low = 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if ((uintptr_t)header + table[middle][0] <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *start = (uintptr_t)header + table[low - 1][0];
    return header + table[low - 1][1];
}

FrameRule frame_rule_find(const uint8_t *eh_frame_header, uintptr_t instruction)
{
    const FrameRule none = {.cfa = CFA_NONE};
    uintptr_t start;
    const uint8_t *record = search_table(eh_frame_header, instruction, &start);
    if (!record)
        return none;
    Bytes bytes = open_record(record);
    if (bytes.at == bytes.end)
        return none;
    Machine machine = {0};
    if (!run_common_entry(&machine, record + 4 - read_fixed(&bytes, 4)))
        return none;
    read_encoded(&bytes, machine.address_encoding);
    if (instruction - start >= read_encoded(&bytes, machine.address_encoding))
        return none;
    if (machine.has_augmentation) {
        uint64_t length = read_unsigned(&bytes);
        bytes.at += length;
    }
    machine.location = start;
    if (!run(&machine, bytes, instruction))
        return none;
    if (machine.row.returns)
        return machine.row.rule;
    return machine.row.is_outermost ? (FrameRule){.cfa = CFA_OUTERMOST} : none;
}
