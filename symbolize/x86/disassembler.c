#include "symbolize/disassembler.h"

#include <Zydis/Zydis.h>
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "symbolize/debug_info.h"
#include "symbolize/machine_code.h"
#include "symbolize/module.h"

enum { BYTES_WITHOUT_BOUNDS = 96 };

struct Disassembler {
    Binary *binary;
    DebugInfo *info;
    MachineCode *code;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
};

static void set_up_zydis(Disassembler *disassembler)
{
    ZydisDecoderInit(&disassembler->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatter *formatter = &disassembler->formatter;
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                               ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                               ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++)
        ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

Disassembler *disassembler_open(const char *path, const uint8_t *build_id, size_t build_id_bytes,
                                uint64_t modified_unix_ns, GError **error)
{
    if (access(path, R_OK) != 0) {
        error_set_errno(error, errno, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(Binary) binary = binary_open(-1, path);
    if (!binary || (build_id_bytes ? !binary_has_build_id(binary, build_id, build_id_bytes)
                                   : binary->modified_unix_ns != modified_unix_ns)) {
        error_set(error, ERROR_DAMAGED, "%s is not the build that was profiled", path);
        return NULL;
    }
    Disassembler *disassembler = g_new0(Disassembler, 1);
    disassembler->info = debug_info_new(binary, module_role_of(path) == MODULE_USER);
    disassembler->code = machine_code_new(binary, debug_info_symbols(disassembler->info));
    disassembler->binary = g_steal_pointer(&binary);
    set_up_zydis(disassembler);
    return disassembler;
}

static void clear_instruction(void *element)
{
    Instruction *instruction = element;
    g_free(instruction->text);
    g_free(instruction->file);
}

static Instruction decode(Disassembler *disassembler, const uint8_t *code, size_t bytes,
                          uint64_t address)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[256];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&disassembler->decoder, code, bytes, &decoded, operands)) ||
        !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&disassembler->formatter, &decoded, operands,
                                                      decoded.operand_count_visible, text,
                                                      sizeof text, address, NULL)))
        return (Instruction){address, 1, g_strdup_printf("db 0x%02x", code[0])};
    MachineOp operation;
    const char *callee =
        machine_code_decode(disassembler->code, address, &operation) ? operation.callee : NULL;
    Instruction instruction = {address, decoded.length,
                               callee ? g_strdup_printf("%s <%s>", text, callee) : g_strdup(text)};
    SourceFrame source = debug_info_line(disassembler->info, address);
    instruction.file = source.file;
    instruction.line = source.line;
    return instruction;
}

GArray *disassembler_function(Disassembler *disassembler, uint64_t address)
{
    ElfSymbol function;
    if (!machine_code_function(disassembler->code, address, &function) ||
        function.bytes > DISASSEMBLY_MAX_BYTES)
        function = (ElfSymbol){.address = address, .bytes = BYTES_WITHOUT_BOUNDS};
    size_t room = function.bytes + ZYDIS_MAX_INSTRUCTION_LENGTH;
    g_autofree uint8_t *code = g_malloc(room);
    size_t bytes = binary_read(disassembler->binary, function.address, code, room);

    GArray *instructions = g_array_new(FALSE, FALSE, sizeof(Instruction));
    g_array_set_clear_func(instructions, clear_instruction);
    for (size_t at = 0; at < MIN(bytes, function.bytes);) {
        Instruction instruction =
            decode(disassembler, code + at, bytes - at, function.address + at);
        g_array_append_val(instructions, instruction);
        at += instruction.bytes;
    }
    return instructions;
}

void disassembler_free(Disassembler *disassembler)
{
    if (!disassembler)
        return;
    machine_code_free(disassembler->code);
    debug_info_free(disassembler->info);
    binary_free(disassembler->binary);
    g_free(disassembler);
}
