#include "collector/agent/sites.h"

#include "collector/agent/ids.h"
#include "collector/agent/python.h"

/* Interpreters and recursion make stacks without end. New ones get shorter as ids run out. */
static unsigned affordable_depth(IdKind kind)
{
    uint32_t left = ids_left(kind);
    return left > 49152   ? AGENT_MAX_DEPTH
           : left > 32768 ? 16
           : left > 16384 ? 8
           : left > 4096  ? 4
                          : 2;
}

static uint32_t intern_stack(const CallStack *stack, unsigned call)
{
    uint32_t id = ids_find(hash_add(stack->hashes[stack->depth - 1], call));
    if (id)
        return id;
    IdKind kind = call & SITE_IS_SMALL ? ID_SMALL_SITE : ID_LARGE_SITE;
    unsigned depth = affordable_depth(kind);
    if (depth > stack->depth)
        depth = stack->depth;
    uint64_t hash = hash_add(stack->hashes[depth - 1], call);
    AgentEntry entry = {.type = ENTRY_SITE, .detail = call & ~SITE_IS_SMALL};
    id = ids_intern(hash, kind, entry, stack->return_addresses, depth * sizeof(uintptr_t));
    return id ? id : AGENT_SITE_UNKNOWN;
}

static uint32_t intern_python_text(PythonString string)
{
    char text[AGENT_MAX_TAIL_BYTES];
    return ids_name(text, python_copy_text(string, text, sizeof text));
}

static uint32_t intern_python_frame(const PythonFrame *frame)
{
    uint32_t id = ids_find(frame->hash);
    if (id)
        return id;
    PythonPlace place = python_describe(frame);
    AgentScriptFrame logged = {intern_python_text(place.file), intern_python_text(place.function),
                               place.function_line, place.span};
    return ids_intern(frame->hash, ID_SCRIPT_FRAME, (AgentEntry){.type = ENTRY_SCRIPT_FRAME},
                      &logged, sizeof logged);
}

/* One native stack serves every line of a script, so the memo cannot know these sites. */
static __attribute__((noinline)) uint32_t intern_python_stack(uint32_t native_site)
{
    PythonFrame frames[AGENT_MAX_SCRIPT_DEPTH];
    unsigned depth = python_walk(frames, COUNT_OF(frames));
    uint64_t hash = hash_add(ENTRY_SCRIPT_SITE, native_site);
    for (unsigned i = 0; i < depth; i++)
        hash = hash_add(hash, frames[i].hash);
    uint32_t id = depth ? ids_find(hash) : native_site;
    if (id)
        return id;
    uint32_t frame_ids[AGENT_MAX_SCRIPT_DEPTH];
    for (unsigned i = 0; i < depth; i++)
        if (!(frame_ids[i] = intern_python_frame(&frames[i])))
            return native_site;
    AgentEntry entry = {
        .type = ENTRY_SCRIPT_SITE, .offset = native_site, .address = python_interpreter.start};
    id = ids_intern(hash, ID_LARGE_SITE, entry, frame_ids, depth * sizeof *frame_ids);
    return id ? id : native_site;
}

static const MemoEntry *memorize(SiteMemo *memo, Frame frame, unsigned call,
                                 const StackBounds *bounds)
{
    uint64_t tag = memo_tag(frame, call);
    size_t first = memo_first_way(tag);
    size_t way = first;
    while (way < first + MEMO_WAYS && memo->tags[way])
        way++;
    if (way == first + MEMO_WAYS)
        way = first + hash_add(0, ++memo->evictions) % MEMO_WAYS;

    MemoEntry *entry = &memo->entries[way];
    CallStack stack;
    unwind(frame, *bounds, &stack, &entry->fingerprint);
    memo->tags[way] = tag;
    entry->site = intern_stack(&stack, call);
    entry->is_under_python = false;
    for (unsigned i = 0; i < stack.depth; i++)
        entry->is_under_python |= module_holds(&python_interpreter, stack.return_addresses[i]);
    return entry;
}

uint32_t sites_find(SiteMemo *memo, Frame frame, unsigned call, const StackBounds *bounds)
{
    const MemoEntry *known = memo_recall(memo, frame, call & ~SITE_WITH_SCRIPT);
    if (!known)
        known = memorize(memo, frame, call & ~SITE_WITH_SCRIPT, bounds);
    if (call & SITE_WITH_SCRIPT && known->is_under_python && known->site != AGENT_SITE_UNKNOWN)
        return intern_python_stack(known->site);
    return known->site;
}
