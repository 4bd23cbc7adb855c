#include "symbolize/call_purpose.h"

#include <string.h>
#include <sys/mman.h>

static const char *const call_names[] = {
    [NP__SAVED_STACK__CALL__MMAP] = "mmap",     [NP__SAVED_STACK__CALL__MREMAP] = "mremap",
    [NP__SAVED_STACK__CALL__BRK] = "brk",       [NP__SAVED_STACK__CALL__SHMAT] = "shmat",
    [NP__SAVED_STACK__CALL__MALLOC] = "malloc",
};

static bool has_role(const StackFrame *frame, ModuleRole role)
{
    return frame->module && frame->module->role == role;
}

static bool is_in_glibc(const StackFrame *frame)
{
    return has_role(frame, MODULE_LIBC) || symbol_is_in_glibc_malloc(frame->symbol);
}

static bool is_in_pool_allocator(const StackFrame *frames, size_t first, size_t depth)
{
    /* Further out, these are callers that happen to have such a name. */
    const size_t reach = first + 4;
    for (size_t i = first; i < MIN(depth, reach); i++) {
        if (has_role(&frames[i], MODULE_POOL_ALLOCATOR) ||
            symbol_is_in_pool_allocator(frames[i].symbol))
            return true;
    }
    /* Nothing is known of a malloc that is not glibc's, so it may keep what it maps. */
    for (size_t i = first; i < depth; i++) {
        if (symbol_heap_call(frames[i].symbol))
            return true;
    }
    return false;
}

static bool is_in_go(const StackFrame *frame)
{
    return frame->module && frame->module->binary && frame->module->binary->is_go;
}

static bool is_go_system_call(const StackFrame *frame)
{
    return is_in_go(frame) &&
           (g_str_has_prefix(frame->symbol, "syscall.") || strstr(frame->symbol, "/syscall.") ||
            strstr(frame->symbol, "/sys/unix."));
}

/* With cgo, the runtime maps through a function in C. */
static bool is_go_runtime(const StackFrame *frame)
{
    return is_in_go(frame) && (!*frame->symbol || g_str_has_prefix(frame->symbol, "runtime.") ||
                               g_str_equal(frame->symbol, "x_cgo_mmap"));
}

/* glibc gives a large block a mapping of its own. It reserves an arena without access first. */
static CallPurpose purpose_in_glibc(const Np__SavedStack *call, const StackFrame *frames,
                                    size_t first, size_t depth)
{
    CallPurpose purpose = {true, BLOCK_HEAP, "malloc", first};
    for (; first < depth; first++) {
        const char *entry = symbol_heap_call(frames[first].symbol);
        if (!entry && !is_in_glibc(&frames[first]))
            break;
        if (entry)
            purpose.allocator = entry;
    }
    purpose.first_frame = first;
    if (call->call != NP__SAVED_STACK__CALL__MMAP)
        return purpose;
    if (!(call->map_flags & MAP_ANONYMOUS) || (call->map_flags & (MAP_STACK | MAP_SHARED)))
        purpose.is_block = false;
    else if (call->protection == PROT_NONE || (call->map_flags & MAP_NORESERVE))
        purpose.kind = BLOCK_ARENA;
    return purpose;
}

CallPurpose call_purpose_of(const Np__SavedStack *call, const StackFrame *frames, size_t depth)
{
    if ((size_t)call->call >= G_N_ELEMENTS(call_names) || depth == 0 ||
        has_role(&frames[0], MODULE_LOADER))
        return (CallPurpose){.is_block = false};
    CallPurpose purpose = {true, BLOCK_MAPPING, call_names[call->call], 0};
    if (call->call == NP__SAVED_STACK__CALL__MALLOC) {
        purpose.kind = BLOCK_HEAP;
        return purpose;
    }

    size_t first = has_role(&frames[0], MODULE_LIBC) || symbol_is_mapping_call(frames[0].symbol);
    while (first < depth && is_go_system_call(&frames[first]))
        first++;
    purpose.first_frame = first;
    if (call->call == NP__SAVED_STACK__CALL__BRK)
        purpose.kind = BLOCK_ARENA;
    else if (first < depth && is_in_glibc(&frames[first]))
        purpose = purpose_in_glibc(call, frames, first, depth);
    else if (call->map_flags & MAP_STACK)
        purpose.is_block = false;
    if (purpose.kind == BLOCK_MAPPING && (is_in_pool_allocator(frames, first, depth) ||
                                          (first < depth && is_go_runtime(&frames[first]))))
        purpose.kind = BLOCK_ARENA;
    /* Where unwinding ended inside the allocator, its frames are all there is to show. */
    if (purpose.first_frame >= depth)
        purpose.first_frame = 0;
    return purpose;
}
