/* The functions and variables of an ELF symbol table, by address. */
#pragma once

#include "symbolize/binary.h"

typedef struct SymbolTable SymbolTable;

typedef struct {
    const char *name; /* mangled */
    uint64_t address; /* or the offset in the TLS block */
    uint64_t bytes;
} ElfSymbol;

/* Reads .symtab, or else .dynsym. Names last as long as the Elf, which may be NULL. */
SymbolTable *symbol_table_new(Elf *elf);
void symbol_table_add(SymbolTable *table, Elf *elf);

bool symbol_table_find_function(const SymbolTable *table, uint64_t address, ElfSymbol *function);

/* The mangled name of the function that holds the address, or NULL. */
const char *symbol_table_function(const SymbolTable *table, uint64_t address);

/* The address of the variable that holds this one, or 0. */
uint64_t symbol_table_variable_start(const SymbolTable *table, uint64_t address);

/* Appends an ElfSymbol for each variable that overlaps the range, and was not handed out before. */
void symbol_table_take_variables(SymbolTable *table, bool per_thread, uint64_t address,
                                 uint64_t bytes, GArray *found);

void symbol_table_free(SymbolTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)
