#include "collector/sampler/timer/x86/access_plan.h"

#include <string.h>

#define MAX_STEPS 24
#define MAX_AHEAD 64
#define MAX_TIGHT_LOOP 8 /* instructions */

/* Follows the code backwards from `last` for as long as there is only one way. */
static int trace_back(const CodeWindow *window, int last, X86Instruction steps[MAX_STEPS])
{
    int count = 0, index = last;
    do {
        steps[MAX_STEPS - ++count] = code_window_decode(window, index);
    } while (count < MAX_STEPS && window->entries[index].flow != FLOW_CALL &&
             code_window_predecessors(window, index, &index, 1) == 1);
    return count;
}

/* An interrupt waits for the oldest instruction to retire, so the thread stops just after the
 * one that held it up. A comparison retires as one with the branch that follows it. */
static int find_awaited(const X86Instruction *steps, int count)
{
    int last = count - 1;
    if (steps[last].flow == FLOW_BRANCH && last > 0 &&
        steps[last - 1].written & REGISTER_BIT(REGISTER_FLAGS))
        last--;
    return steps[last].operation != OPERATION_NONE && steps[last].flow == FLOW_NEXT ? last : -1;
}

static bool is_same_load(const X86Instruction *a, const X86Instruction *b)
{
    return a->operation == b->operation && a->written == b->written &&
           a->memory.base == b->memory.base && a->memory.index == b->memory.index &&
           a->memory.scale == b->memory.scale && a->memory.displacement == b->memory.displacement;
}

/* In an unrolled chase, the next copy of the load serves as its next execution. That holds only
 * where nothing else in the loop sets the pointer: **p also looks like two such copies. */
static int shorten_unrolled(const X86Instruction *ahead, int count)
{
    const X86Instruction *load = &ahead[count - 1];
    int first_copy = count - 1;
    for (int i = count - 1; i-- > 0;) {
        if (is_same_load(&ahead[i], load))
            first_copy = i;
        else if (ahead[i].written & load->written & instruction_address_registers(load))
            return count;
    }
    return first_copy + 1;
}

static void plan_next_execution(Path *path, const CodeWindow *window)
{
    uint64_t offset = path->steps[path->access].address - window->address;
    int goal = 0, route[MAX_AHEAD];
    while (window->entries[goal].offset != offset)
        goal++;
    int count = code_window_route(window, goal, route, MAX_AHEAD);
    if (count < 1)
        return;
    X86Instruction ahead[MAX_AHEAD] = {0};
    for (int i = 0; i < count; i++)
        ahead[i] = code_window_decode(window, route[i]);
    path->ahead_count = shorten_unrolled(ahead, count);
    path->ahead = g_memdup2(ahead, path->ahead_count * sizeof *ahead);
}

static bool loses_its_address(const X86Instruction *steps, int count, int access)
{
    for (int i = access; i < count; i++)
        if (steps[i].written & instruction_address_registers(&steps[access]))
            return true;
    return false;
}

static Path plan_path(const CodeWindow *window, int last)
{
    X86Instruction buffer[MAX_STEPS];
    int count = trace_back(window, last, buffer);
    const X86Instruction *steps = buffer + MAX_STEPS - count;
    int access = find_awaited(steps, count);
    bool lost = access >= 0 && loses_its_address(steps, count, access);

    /* Otherwise the earlier steps serve only to check a branch against the flags. */
    int kept = lost ? count : MIN(count, MAX(3, access < 0 ? 0 : count - access));
    Path path = {.steps = g_memdup2(steps + count - kept, kept * sizeof *steps),
                 .step_count = kept,
                 .access = access < 0 ? -1 : access - (count - kept),
                 .loops = last >= window->at_ip};
    if (lost)
        plan_next_execution(&path, window);
    return path;
}

/* The branch that closes a short loop around the instruction pointer, which has no other branch
 * and no way in but its head; or -1. */
static int find_tight_loop(const CodeWindow *window)
{
    int last = window->at_ip, ignored;
    while (last < window->count - 1 && window->entries[last].flow == FLOW_NEXT)
        last++;
    int head = window->entries[last].target;
    if (window->entries[last].flow != FLOW_BRANCH || head < 0 || head > window->at_ip ||
        last - head >= MAX_TIGHT_LOOP)
        return -1;
    for (int i = head; i < last; i++)
        if (window->entries[i].flow != FLOW_NEXT ||
            code_window_predecessors(window, i + 1, &ignored, 1) != 1)
            return -1;
    return last;
}

/* A load and the addition that uses it take the time that one instruction doing both would, and
 * a loop with a single access has no other array to be mistaken for. */
static Path plan_tight_loop(const CodeWindow *window)
{
    Path path = {.access = -1};
    int last = find_tight_loop(window);
    if (last < 0)
        return path;
    X86Instruction body[MAX_TIGHT_LOOP] = {0};
    int head = window->entries[last].target, access = -1, done = window->at_ip - head;
    for (int i = 0; i < last - head; i++) {
        body[i] = code_window_decode(window, head + i);
        if (!body[i].quick || (body[i].operation && access >= 0))
            return path;
        if (body[i].operation)
            access = i;
    }
    if (access >= done) {
        path.ahead_count = access - done + 1;
        path.ahead = g_memdup2(body + done, path.ahead_count * sizeof *body);
    } else if (access >= 0) {
        path = (Path){
            .steps = g_memdup2(body, done * sizeof *body), .step_count = done, .access = access};
        if (loses_its_address(body, done, access))
            plan_next_execution(&path, window);
    }
    return path;
}

static size_t path_size(const Path *path)
{
    return (path->step_count + path->ahead_count) * sizeof(X86Instruction);
}

static void free_paths(Path *paths, int count)
{
    for (int i = 0; i < count; i++) {
        g_free(paths[i].steps);
        g_free(paths[i].ahead);
    }
}

/* None where no path has an access, or where there are too many to tell apart. */
static int plan_paths(const CodeWindow *window, Path paths[PLAN_MAX_PATHS])
{
    int last[PLAN_MAX_PATHS];
    int count = code_window_predecessors(window, window->at_ip, last, PLAN_MAX_PATHS);
    if (count > PLAN_MAX_PATHS)
        return 0;
    bool any_access = false;
    for (int i = 0; i < count; i++) {
        paths[i] = plan_path(window, last[i]);
        any_access |= paths[i].access >= 0;
    }
    X86Instruction jumps[PLAN_MAX_PATHS];
    int jump_count = any_access ? code_window_far_jumps(window, jumps, PLAN_MAX_PATHS) : 0;
    if (!any_access || count + jump_count > PLAN_MAX_PATHS) {
        free_paths(paths, count);
        return 0;
    }
    for (int i = 0; i < jump_count; i++)
        paths[count++] =
            (Path){.steps = g_memdup2(&jumps[i], sizeof *jumps), .step_count = 1, .access = -1};
    return count;
}

static bool follows_pause(const CodeWindow *window)
{
    static const uint8_t pause[] = {0xf3, 0x90};
    if (window->at_ip == 0)
        return false;
    X86Instruction before = code_window_decode(window, window->at_ip - 1);
    return before.length == sizeof pause &&
           memcmp(window->bytes + (before.address - window->address), pause, sizeof pause) == 0;
}

AccessPlan *access_plan_new(CodeWindow *window)
{
    bool valid = code_window_split(window);
    Path paths[PLAN_MAX_PATHS];
    int count = valid ? plan_paths(window, paths) : 0;

    size_t size = sizeof(AccessPlan) + count * sizeof(Path);
    AccessPlan *plan = g_malloc0(size);
    plan->ip = window->address + WINDOW_BYTES_BEFORE;
    plan->code_hash = code_window_hash(window);
    plan->loop.access = -1;
    if (valid) {
        plan->at_ip = code_window_decode(window, window->at_ip);
        plan->follows_pause = follows_pause(window);
        plan->loop = plan_tight_loop(window);
    }
    plan->path_count = count;
    for (int i = 0; i < count; i++) {
        plan->paths[i] = paths[i];
        size += path_size(&paths[i]);
    }
    plan->size = size + path_size(&plan->loop);
    return plan;
}

void access_plan_free(AccessPlan *plan)
{
    if (!plan)
        return;
    free_paths(&plan->loop, 1);
    free_paths(plan->paths, plan->path_count);
    g_free(plan);
}
