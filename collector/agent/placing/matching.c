#include "collector/agent/placing/matching.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collector/agent/agent.h"
#include "collector/agent/module.h"
#include "collector/agent/python.h"

static PlanMatch for_any_block;
static bool has_code_entries, has_script_entries;

void matching_offer(PlanMatch *match, PlanTableEntry *entry)
{
    PlanTableEntry **place =
        plan_action_picks_nodes(entry->action) ? &match->nodes : &match->page_size;
    if (!*place)
        *place = entry;
}

void matching_start(void)
{
    for (uint32_t i = 0; i < plan_table->entry_count; i++) {
        PlanTableEntry *entry = &plan_table->entries[i];
        has_code_entries |= entry->target == TARGET_CODE;
        has_script_entries |= entry->target == TARGET_SCRIPT;
        /* The other actions on a whole process are settings, made at its start. */
        if (entry->target == TARGET_PROCESS &&
            (entry->action == PLAN_PARTITION || entry->action == PLAN_HUGE_PAGES))
            matching_offer(&for_any_block, entry);
    }
}

bool matching_is_binary(const char *path, const PlanSpan *span)
{
    const PlanBinary *binary = &plan_table->binaries[span->binary];
    struct stat status = {0};
    return SYSTEM(SYS_stat, path && *path ? path : "/proc/self/exe", &status) == 0 &&
           (uint64_t)status.st_size == binary->file_bytes &&
           status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec == binary->modified_unix_ns;
}

static void match_call(PlanMatch *match, uintptr_t call)
{
    LoadedModule module;
    if (!module_find(call, &module))
        return;
    uint64_t address = call - module.bias;
    if (!plan_table->near_code_span[plan_filter_slot(address)])
        return;
    for (uint32_t i = 0; i < plan_table->span_count; i++) {
        const PlanSpan *span = &plan_table->spans[i];
        if (address >= span->start && address < span->end &&
            plan_table->entries[span->entry].target == TARGET_CODE &&
            matching_is_binary(module.path, span))
            matching_offer(match, &plan_table->entries[span->entry]);
    }
}

static bool is_script(PythonString path, const char *ending)
{
    char text[4 * PLAN_MAX_NAME_BYTES];
    size_t length = python_copy_text(path, text, sizeof text), wanted = strlen(ending);
    return length >= wanted && memcmp(text + length - wanted, ending, wanted) == 0 &&
           (length == wanted || text[length - wanted - 1] == '/');
}

static void match_script(PlanMatch *match)
{
    PythonFrame frames[AGENT_MAX_SCRIPT_DEPTH];
    unsigned depth = python_walk(frames, COUNT_OF(frames));
    for (unsigned i = 0; i < depth; i++) {
        PythonPlace place = python_describe(&frames[i]);
        for (uint32_t j = 0; j < plan_table->entry_count; j++) {
            PlanTableEntry *entry = &plan_table->entries[j];
            if (entry->target == TARGET_SCRIPT && entry->script_line == (uint32_t)place.span.line &&
                is_script(place.file, entry->script))
                matching_offer(match, entry);
        }
    }
}

static void match_stack(PlanMatch *match, Frame frame)
{
    CallStack stack;
    StackFingerprint unused;
    unwind(frame, agent_thread.stack, &stack, &unused);
    bool is_under_python = false;
    for (unsigned i = 0; i < stack.depth; i++) {
        if (has_code_entries)
            match_call(match, stack.return_addresses[i] - 1);
        is_under_python |= module_holds(&python_interpreter, stack.return_addresses[i]);
    }
    if (has_script_entries && is_under_python)
        match_script(match);
}

PlanMatch matching_find(Frame frame)
{
    PlanMatch match = {0};
    if (has_code_entries || has_script_entries)
        match_stack(&match, frame);
    if (for_any_block.nodes)
        matching_offer(&match, for_any_block.nodes);
    if (for_any_block.page_size)
        matching_offer(&match, for_any_block.page_size);
    return match;
}
