#include "collector/agent/python.h"

#include <string.h>

#include "collector/agent/dynamic.h"
#include "collector/agent/pool.h"

#define NO_FIELD (-1)
#define OWNED_BY_C_STACK 3 /* a frame that only marks where native code entered the interpreter */
#define MAX_FRAMES_PASSED 1024

/* Offsets in CPython's structures, which stay the same within a minor version. */
typedef struct {
    const char *version;
    int thread_frame; /* in PyThreadState */
    int c_frame;      /* in _PyCFrame, where the thread points to one and not to the frame */
    int previous, code, instruction, owner;   /* in a frame */
    int file, function, first_line, bytecode; /* in PyCodeObject */
    int instruction_bytes;      /* where `instruction` is an index, what that counts; else 0 */
    int ascii_text, other_text; /* in a string */
} PythonLayout;

static const PythonLayout layouts[] = {
    {"3.9.", 24, NO_FIELD, 24, 32, 104, NO_FIELD, 104, 112, 40, NO_FIELD, 1, 48, 72},
    {"3.10.", 24, NO_FIELD, 24, 32, 96, NO_FIELD, 104, 112, 40, NO_FIELD, 2, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, NO_FIELD, 112, 128, 72, 184, 0, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 70, 112, 128, 68, 192, 0, 40, 56},
    {"3.13.", 72, NO_FIELD, 8, 0, 56, 70, 112, 128, 68, 200, 0, 40, 56},
};

/* The start of every string. */
struct PythonObject {
    uint64_t references;
    const void *type;
    size_t length;
    int64_t hash;
    unsigned interned : 2, bytes_per_letter : 3, is_compact : 1, is_ascii : 1;
};

/* None of these allocates, takes a lock or runs Python code. */
static struct {
    const char *(*version)(void);
    int (*is_running)(void);
    const void *(*this_thread)(void);
    int (*find_line)(const void *code, int offset);
    int (*find_span)(const void *code, int offset, int *line, int *column, int *end_line,
                     int *end_column); /* from 3.11 */
} api;

LoadedModule python_interpreter;
static bool has_usual_objects;
static _Atomic bool is_examined;
static const PythonLayout *layout;

void python_visit(const struct dl_phdr_info *info)
{
    Dynamic dynamic = dynamic_of(info);
    if (python_interpreter.end != python_interpreter.start ||
        !(api.version = dynamic_find(dynamic, "Py_GetVersion")))
        return;
    api.is_running = dynamic_find(dynamic, "Py_IsInitialized");
    api.this_thread = dynamic_find(dynamic, "PyGILState_GetThisThreadState");
    api.find_line = dynamic_find(dynamic, "PyCode_Addr2Line");
    api.find_span = dynamic_find(dynamic, "PyCode_Addr2Location");
    /* Builds that trace references or have no global lock give every object a longer header. */
    has_usual_objects =
        !dynamic_find(dynamic, "_Py_ForgetReference") && !dynamic_find(dynamic, "_Py_DecRefShared");
    is_examined = false;
    python_interpreter = module_of(info);
}

void python_forget_gone(void)
{
    module_forget_if_gone(&python_interpreter);
}

/* Previews, such as 3.13.0b1, have layouts of their own. */
static const PythonLayout *find_layout(void)
{
    if (!has_usual_objects || !api.is_running || !api.this_thread || !api.find_line)
        return NULL;
    const char *version = api.version();
    char suffix = version[strspn(version, "0123456789.")];
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strncmp(version, layouts[i].version, strlen(layouts[i].version)) == 0)
            return suffix == ' ' || suffix == '+' ? &layouts[i] : NULL;
    return NULL;
}

static const void *pointer_at(const void *object, int offset)
{
    return *(const void *const *)((const char *)object + offset);
}

static int int_at(const void *object, int offset)
{
    return *(const int *)((const char *)object + offset);
}

static const void *letters_of(PythonString string)
{
    return (const char *)string + (string->is_ascii ? layout->ascii_text : layout->other_text);
}

/* Only the instances of a subclass of str are not compact. They count as empty. */
static size_t length_of(PythonString string)
{
    return string->is_compact ? string->length : 0;
}

static const void *innermost_frame(void)
{
    const void *thread = api.is_running() ? api.this_thread() : NULL;
    const void *frame = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    /* At its exit the interpreter stops running, and then frees the states of other threads. */
    if (!frame || !api.is_running())
        return NULL;
    return layout->c_frame == NO_FIELD ? frame : pointer_at(frame, layout->c_frame);
}

/* In bytes of the code. It is negative in a frame that has yet to start. */
static int offset_in(const void *frame, const void *code)
{
    if (layout->instruction_bytes)
        return int_at(frame, layout->instruction) * layout->instruction_bytes;
    return (int)((const char *)pointer_at(frame, layout->instruction) - (const char *)code -
                 layout->bytecode);
}

static bool is_importing(PythonString file)
{
    static const char prefix[] = "<frozen importlib";
    return length_of(file) >= strlen(prefix) && !memcmp(letters_of(file), prefix, strlen(prefix));
}

unsigned python_walk(PythonFrame *frames, unsigned capacity)
{
    if (!is_examined) {
        layout = find_layout();
        is_examined = true;
    }
    if (!layout) {
        pool_report(AGENT_UNKNOWN_PYTHON);
        return 0;
    }
    unsigned depth = 0;
    const void *frame = innermost_frame();
    for (unsigned passed = 0; frame && depth < capacity && passed < MAX_FRAMES_PASSED;
         frame = pointer_at(frame, layout->previous), passed++) {
        if (layout->owner != NO_FIELD && ((const char *)frame)[layout->owner] == OWNED_BY_C_STACK)
            continue;
        const struct PythonObject *code = pointer_at(frame, layout->code);
        PythonString file = pointer_at(code, layout->file);
        /* Who imports a module says nothing about its arrays, and would multiply the sites. */
        if (is_importing(file))
            break;
        int offset = offset_in(frame, code);
        if (offset < 0)
            continue;
        uint64_t hash = hash_add((uintptr_t)code, (uint64_t)offset << 32);
        hash = hash_add(hash, (uint64_t)int_at(code, layout->first_line) << 32 | code->length);
        hash = hash_bytes(hash, letters_of(file), length_of(file) * file->bytes_per_letter);
        frames[depth++] = (PythonFrame){code, hash, offset};
    }
    return depth;
}

PythonPlace python_describe(const PythonFrame *frame)
{
    PythonPlace place = {pointer_at(frame->code, layout->file),
                         pointer_at(frame->code, layout->function),
                         int_at(frame->code, layout->first_line),
                         {-1, -1, -1, -1}};
    AgentSpan *span = &place.span;
    if (api.find_span)
        api.find_span(frame->code, frame->offset, &span->line, &span->column, &span->end_line,
                      &span->end_column);
    else
        span->line = api.find_line(frame->code, frame->offset);
    return place;
}

/* Python keeps a byte of a file name that is not UTF-8 as one of these letters. */
static bool is_escaped_byte(uint32_t letter)
{
    return letter >= 0xdc80 && letter <= 0xdcff;
}

size_t python_copy_text(PythonString string, char *text, size_t capacity)
{
    enum { LONGEST_LETTER_BYTES = 4 };
    size_t length = 0;
    for (size_t i = 0; i < length_of(string) && length + LONGEST_LETTER_BYTES <= capacity; i++) {
        uint32_t letter = 0;
        memcpy(&letter, (const char *)letters_of(string) + i * string->bytes_per_letter,
               string->bytes_per_letter);
        if (letter < 0x80 || is_escaped_byte(letter)) {
            text[length++] = (char)letter;
            continue;
        }
        unsigned following = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
        text[length++] = (char)(0xff80 >> following | letter >> 6 * following);
        while (following--)
            text[length++] = (char)(0x80 | (letter >> 6 * following & 0x3f));
    }
    return length;
}
