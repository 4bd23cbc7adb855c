#include "cli/recording/agent/script_stacks.h"

#include <string.h>

#include "symbolize/python/statement.h"
#include "symbolize/source_file.h"

enum { COLUMN_BITS = 12, MAX_LINE = (1 << 20) - 1 };

typedef struct {
    const Module *modules[2]; /* as the user's code, and as a library's */
    bool was_read;
    SourceFile *source; /* or NULL */
    GArray *tokens;
} Script;

struct ScriptStacks {
    Resolver *resolver;
    Sequencer *out;
    GHashTable *scripts; /* by path */
};

typedef struct {
    const AgentScriptFrame *logged;
    const char *path;
    const char *function;
    bool is_library;
} ScriptFrame;

static void script_free(void *data)
{
    Script *script = data;
    source_file_free(script->source);
    g_clear_pointer(&script->tokens, g_array_unref);
    g_free(script);
}

ScriptStacks *script_stacks_new(Resolver *resolver, Sequencer *out)
{
    ScriptStacks *stacks = g_new(ScriptStacks, 1);
    *stacks = (ScriptStacks){resolver, out,
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, script_free)};
    return stacks;
}

static Script *script_at(ScriptStacks *stacks, const char *path)
{
    Script *script = g_hash_table_lookup(stacks->scripts, path);
    if (!script) {
        script = g_new0(Script, 1);
        g_hash_table_insert(stacks->scripts, g_strdup(path), script);
    }
    return script;
}

/* A launcher in some bin/, `python -m`, or the start of a thread. */
static bool begins_program(const ScriptFrame *frame)
{
    g_autofree char *folder = g_path_get_dirname(frame->path);
    return (g_str_has_suffix(folder, "/bin") && !g_str_has_suffix(frame->path, ".py")) ||
           g_str_equal(frame->function, "_run_module_as_main") ||
           g_str_equal(frame->function, "_bootstrap");
}

/* Where the user's code is itself an installed package, the stack shows only that, below such a
 * beginning. The outermost package is then the user's. */
static void mark_libraries(ScriptFrame *frames, size_t depth)
{
    /* In a stack that was cut short, the user's frames may be the missing ones. */
    bool has_users = depth == 0 || !begins_program(&frames[depth - 1]);
    const char *outermost = NULL;
    size_t package_length = 0;
    for (size_t i = 0; i < depth; i++) {
        frames[i].is_library = python_path_is_library(frames[i].path);
        has_users |= !frames[i].is_library && i < depth - 1;
        size_t length = python_path_package_length(frames[i].path);
        if (length) {
            outermost = frames[i].path;
            package_length = length;
        }
    }
    for (size_t i = 0; i < depth && !has_users && outermost; i++)
        frames[i].is_library &= strncmp(frames[i].path, outermost, package_length) != 0;
}

static size_t take_frames(const LoggedProcess *process, const LoggedScript *script,
                          ScriptFrame *frames)
{
    size_t depth = 0;
    for (size_t i = 0; i < script->depth; i++) {
        const AgentScriptFrame *logged = logged_process_script_frame(process, script->frames[i]);
        if (!logged || logged->span.line <= 0)
            continue;
        frames[depth] = (ScriptFrame){logged, logged_process_name(process, logged->file),
                                      logged_process_name(process, logged->function), false};
        depth += frames[depth].path && frames[depth].function;
    }
    mark_libraries(frames, depth);
    return depth;
}

static uint32_t locate_frame(ScriptStacks *stacks, const ScriptFrame *frame)
{
    const Module **module = &script_at(stacks, frame->path)->modules[frame->is_library];
    if (!*module)
        *module = resolver_add_script(stacks->resolver, frame->path,
                                      frame->is_library ? MODULE_RUNTIME : MODULE_USER);
    /* The address is the same in every run, so that ranks merge. */
    const AgentSpan *span = &frame->logged->span;
    uint64_t columns = 1 << COLUMN_BITS;
    uint64_t address = MIN(span->line, MAX_LINE) * columns * columns +
                       (uint32_t)span->column % columns * columns +
                       (uint32_t)span->end_column % columns;
    Np__Frame symbol = NP__FRAME__INIT;
    symbol.function = (char *)frame->function;
    symbol.file = (char *)frame->path;
    symbol.line = (uint32_t)span->line;
    symbol.function_line = (uint32_t)frame->logged->function_line;
    return resolver_locate_in_script(stacks->resolver, *module, address, &symbol);
}

static PythonOutcome follow_frame(ScriptStacks *stacks, const ScriptFrame *frame)
{
    Script *script = script_at(stacks, frame->path);
    if (!script->was_read && g_path_is_absolute(frame->path))
        script->source = source_file_read(frame->path, NULL, 0, NULL);
    script->was_read = true;
    /* A library's frame without source is a generated one that dispatches a call. */
    if (!script->source)
        return (PythonOutcome){.is_returned = frame->is_library};
    if (!script->tokens)
        script->tokens = python_tokenize(script->source->text);
    const AgentSpan *span = &frame->logged->span;
    return python_follow_expression(script->tokens, (PythonPosition){span->line, span->column},
                                    (PythonPosition){span->end_line, span->end_column});
}

/* Follows the array outwards until a function keeps it. Where a library does, it is a temporary of
 * the user's call, and not what that call is assigned to. */
static void announce_trail(ScriptStacks *stacks, uint32_t stack, size_t first_depth,
                           const ScriptFrame *frames, size_t depth)
{
    Np__TrailStep steps[AGENT_MAX_SCRIPT_DEPTH], *pointers[AGENT_MAX_SCRIPT_DEPTH];
    Np__CallSpot spots[AGENT_MAX_SCRIPT_DEPTH];
    Np__Trail trail = NP__TRAIL__INIT, *trails = &trail;
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    bool is_handed_out = true;
    for (size_t i = 0; i < depth && (is_handed_out || !trail.n_steps); i++) {
        PythonOutcome outcome =
            is_handed_out ? follow_frame(stacks, &frames[i]) : (PythonOutcome){0};
        g_ptr_array_add(variables, outcome.variable);
        is_handed_out = outcome.is_returned;
        if (frames[i].is_library)
            continue;
        Np__TrailStep *step = pointers[trail.n_steps] = &steps[trail.n_steps];
        trail.n_steps++;
        np__trail_step__init(step);
        step->depth = (uint32_t)(first_depth + i);
        step->handover =
            is_handed_out ? NP__TRAIL_STEP__HANDOVER__WHOLE : NP__TRAIL_STEP__HANDOVER__KEPT;
        if (!outcome.variable)
            continue;
        step->variable = outcome.variable;
        step->call_spot = &spots[step - steps];
        np__call_spot__init(step->call_spot);
        step->call_spot->holder = NP__CALL_SPOT__HOLDER__ARRAY;
        step->call_spot->is_placed = outcome.is_placed;
        step->call_spot->has_page_size = outcome.has_page_size;
        step->call_spot->line = (uint32_t)outcome.last_line;
    }
    trail.stack = stack;
    trail.steps = pointers;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_trails = 1;
    catalog.trails = &trails;
    sequencer_add_catalog(stacks->out, &catalog);
}

/* The native frames that the interpreter called. numpy's are left out, with those of the packages
 * that called it. Other native code has sites of its own. */
static size_t locate_native_frames(ScriptStacks *stacks, uint32_t pid, const LoggedSite *site,
                                   const Module *interpreter, uint32_t *locations)
{
    size_t count = 0;
    bool is_for_numpy = false;
    for (size_t i = 0; i < MIN(site->depth, AGENT_MAX_DEPTH); i++) {
        uint64_t call = site->return_addresses[i] - 1;
        const Module *module = resolver_module(stacks->resolver, pid, site->time_ns, call);
        if (module == interpreter)
            break;
        is_for_numpy |= !count && module && python_path_makes_arrays(module->path);
        if (count || !is_for_numpy || !module || !python_path_is_library(module->path))
            locations[count++] = resolver_locate(stacks->resolver, pid, site->time_ns, call);
    }
    return count;
}

uint32_t script_stacks_resolve(ScriptStacks *stacks, const LoggedProcess *process,
                               const LoggedSite *site, const char *allocator)
{
    const Module *interpreter =
        resolver_module(stacks->resolver, process->pid, site->time_ns, site->script->interpreter);
    ScriptFrame frames[AGENT_MAX_SCRIPT_DEPTH];
    size_t depth = take_frames(process, site->script, frames);
    /* In a program that has Python linked in, its own frames cannot be told from Python's. */
    if (!depth || !interpreter || !python_path_is_interpreter(interpreter->path))
        return 0;
    uint32_t locations[AGENT_MAX_DEPTH + AGENT_MAX_SCRIPT_DEPTH];
    size_t native_depth = locate_native_frames(stacks, process->pid, site, interpreter, locations);
    for (size_t i = 0; i < depth; i++)
        locations[native_depth + i] = locate_frame(stacks, &frames[i]);
    bool is_new;
    uint32_t stack = resolver_stack_of_locations(stacks->resolver, allocator, locations,
                                                 native_depth + depth, &is_new);
    if (is_new)
        announce_trail(stacks, stack, native_depth, frames, depth);
    return stack;
}

void script_stacks_free(ScriptStacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->scripts);
    g_free(stacks);
}
