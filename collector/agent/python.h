/* Reads which lines of Python the calling thread is running, from CPython's own frames.
 *
 * It runs inside malloc, often without the interpreter's lock. So it makes no object, and reads
 * only the thread's own frames and their code, which nobody else changes. */
#pragma once

#include "collector/agent/layout.h"
#include "collector/agent/module.h"
#include "collector/agent/system.h"

typedef const struct PythonObject *PythonString;

typedef struct {
    const struct PythonObject *code;
    uint64_t hash; /* stands for the instruction, also after the code's address has been reused */
    int offset;
} PythonFrame;

typedef struct {
    PythonString file;
    PythonString function;
    int function_line;
    AgentSpan span;
} PythonPlace;

extern HIDDEN LoadedModule python_interpreter;

void python_visit(const struct dl_phdr_info *info);
void python_forget_gone(void);

/* Fills in the frames, innermost first. The interpreter must be on the caller's native stack. */
unsigned python_walk(PythonFrame *frames, unsigned capacity);

PythonPlace python_describe(const PythonFrame *frame);

/* Writes the string as UTF-8, as far as it fits and without a NUL. Returns the length. */
size_t python_copy_text(PythonString string, char *text, size_t capacity);
