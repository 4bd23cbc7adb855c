#include "collector/sampler/timer/access_finder.h"

#include "base/clock.h"
#include "collector/sampler/timer/x86/access_plan.h"
#include "collector/sampler/timer/x86/register_replay.h"
#include "collector/sampler/timer/x86/thread_pointer.h"

#define MAX_CACHE_BYTES (24 << 20)
#define RECHECK_NS NS_PER_S /* a JIT rewrites code, and thread ids are reused, without notice */
#define THREAD_SLOTS 1024
#define RELOAD_PERIOD_NS (100 * NS_PER_MS)
#define RELOADS_PER_PERIOD 8000

#define LOWEST_ADDRESS 65536
#define HIGHEST_ADDRESS (UINT64_C(1) << 56)
#define FLAG_DIRECTION (1 << 10)
#define FLAG_RESUME (1 << 16)

typedef struct {
    uint32_t tid;
    uint64_t pointer;
    uint64_t expires_ns;
} ThreadSlot;

typedef struct {
    GHashTable *plans; /* by instruction pointer */
    size_t bytes;
} ProcessPlans;

/* The demand for reading the target's data, which costs system calls for every sample. */
typedef struct {
    uint64_t period_end_ns;
    unsigned asked;
    unsigned asked_before;
} ReloadBudget;

struct AccessFinder {
    CodeReader reader;
    GHashTable *processes; /* pid to ProcessPlans */
    size_t bytes;
    ThreadSlot threads[THREAD_SLOTS];
    ReloadBudget reloads;
    CodeWindow window;
};

/* The search for one sample's memory access. */
typedef struct {
    AccessFinder *finder;
    const uint64_t *registers;
    const Sample *sample;
} AccessSearch;

typedef struct {
    uint64_t ip;
    uint64_t address;
    uint8_t operation; /* OPERATION_NONE where there is no answer */
    uint16_t flags;
} FoundAccess;

static void process_plans_free(void *pointer)
{
    ProcessPlans *process = pointer;
    g_hash_table_unref(process->plans);
    g_free(process);
}

AccessFinder *access_finder_new(CodeReader code)
{
    AccessFinder *finder = g_new0(AccessFinder, 1);
    finder->reader = code;
    finder->processes = g_hash_table_new_full(NULL, NULL, NULL, process_plans_free);
    return finder;
}

void access_finder_forget(AccessFinder *finder, uint32_t pid)
{
    const ProcessPlans *process = g_hash_table_lookup(finder->processes, GUINT_TO_POINTER(pid));
    finder->threads[pid % THREAD_SLOTS].expires_ns = 0;
    if (!process)
        return;
    finder->bytes -= process->bytes;
    g_hash_table_remove(finder->processes, GUINT_TO_POINTER(pid));
}

void access_finder_free(AccessFinder *finder)
{
    if (!finder)
        return;
    g_hash_table_unref(finder->processes);
    g_free(finder);
}

static void keep_plan(AccessFinder *finder, uint32_t pid, AccessPlan *plan)
{
    if (finder->bytes > MAX_CACHE_BYTES) {
        g_hash_table_remove_all(finder->processes);
        finder->bytes = 0;
    }
    ProcessPlans *process = g_hash_table_lookup(finder->processes, GUINT_TO_POINTER(pid));
    if (!process) {
        process = g_new0(ProcessPlans, 1);
        process->plans = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)access_plan_free);
        g_hash_table_insert(finder->processes, GUINT_TO_POINTER(pid), process);
    }
    g_hash_table_insert(process->plans, GSIZE_TO_POINTER(plan->ip), plan);
    process->bytes += plan->size;
    finder->bytes += plan->size;
}

static const AccessPlan *find_plan(AccessFinder *finder, const Sample *sample, uint64_t ip)
{
    ProcessPlans *process = g_hash_table_lookup(finder->processes, GUINT_TO_POINTER(sample->pid));
    AccessPlan *plan = process ? g_hash_table_lookup(process->plans, GSIZE_TO_POINTER(ip)) : NULL;
    if (plan && sample->time_ns < plan->checked_ns + RECHECK_NS)
        return plan;
    /* The last samples of a process are decoded after its code is gone. */
    if (!code_window_read(&finder->window, finder->reader, sample->pid, ip))
        return plan;
    if (!plan || plan->code_hash != code_window_hash(&finder->window)) {
        plan = access_plan_new(&finder->window);
        keep_plan(finder, sample->pid, plan);
    }
    plan->checked_ns = sample->time_ns;
    return plan;
}

static uint64_t thread_pointer(const AccessSearch *search)
{
    const Sample *sample = search->sample;
    ThreadSlot *slot = &search->finder->threads[sample->tid % THREAD_SLOTS];
    if (slot->tid != sample->tid || sample->time_ns >= slot->expires_ns)
        *slot = (ThreadSlot){sample->tid,
                             thread_pointer_find(search->finder->reader, sample->pid, sample->tid),
                             sample->time_ns + RECHECK_NS};
    return slot->pointer;
}

static FoundAccess access_at(const AccessSearch *search, const X86Instruction *instruction,
                             uint64_t address)
{
    if (instruction->memory.thread_local) {
        uint64_t base = thread_pointer(search);
        if (!base)
            return (FoundAccess){0};
        address += base;
    }
    if (instruction->opaque || address < LOWEST_ADDRESS || address >= HIGHEST_ADDRESS)
        return (FoundAccess){0};
    return (FoundAccess){instruction->address, address, instruction->operation,
                         instruction->locked ? SAMPLE_LOCKED : 0};
}

/* 32 bits that vary from sample to sample as if by chance. */
static uint64_t lot_of(const Sample *sample)
{
    return sample->time_ns * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Nothing tells which side of a copy is the slower, so its samples go to each by turns. */
static FoundAccess string_access(const AccessSearch *search, const X86Instruction *instruction,
                                 bool done)
{
    bool odd = lot_of(search->sample) >> 31;
    bool source = instruction->string_source && (!instruction->string_target || odd);
    uint64_t address = search->registers[source ? REGISTER_SI : REGISTER_DI];
    if (done && search->registers[REGISTER_FLAGS] & FLAG_DIRECTION)
        address += instruction->string_bytes;
    else if (done)
        address -= instruction->string_bytes;
    FoundAccess access = access_at(search, instruction, address);
    if (source && access.operation)
        access.operation = OPERATION_LOAD;
    return access;
}

/* A scaled index counts elements, so the rest of the address is the array. Element 1 lies within
 * it whether the language counts from 0 or from 1. */
static FoundAccess array_access(const AccessSearch *search, RegisterReplay *replay, int position)
{
    const X86Instruction *instruction = &replay->steps[position];
    const MemoryOperand *memory = &instruction->memory;
    uint64_t base = 0;
    replay->effort = 0;
    if (memory->scale < 2 || memory->narrow ||
        (memory->base != REGISTER_NONE &&
         !register_replay_value(replay, position, memory->base, &base)))
        return (FoundAccess){0};
    FoundAccess access =
        access_at(search, instruction, base + memory->displacement + memory->scale);
    access.flags |= SAMPLE_BASE_ONLY;
    return access;
}

static FoundAccess upcoming_access(const AccessSearch *search, const X86Instruction *instruction)
{
    RegisterReplay replay = {.steps = instruction, .count = 1, .registers = search->registers};
    uint64_t address;
    if (instruction->operation == OPERATION_NONE)
        return (FoundAccess){0};
    if (instruction->string_bytes)
        return string_access(search, instruction, false);
    if (instruction->memory.vector_index)
        return array_access(search, &replay, 0);
    return register_replay_address(&replay, 0, &address) ? access_at(search, instruction, address)
                                                         : (FoundAccess){0};
}

static RegisterReplay replay_of(const AccessSearch *search, const Path *path)
{
    return (RegisterReplay){.steps = path->steps,
                            .count = path->step_count,
                            .sampled = path->step_count,
                            .registers = search->registers,
                            .pid = search->sample->pid};
}

static bool find_next_execution(const AccessSearch *search, const Path *path, uint64_t *address)
{
    RegisterReplay replay = {
        .steps = path->ahead, .count = path->ahead_count, .registers = search->registers};
    return path->ahead_count && register_replay_address(&replay, path->ahead_count - 1, address);
}

/* Past the budget, the samples that may read memory are chosen at random, to favour no thread. */
static bool may_reload(ReloadBudget *budget, const Sample *sample)
{
    if (sample->time_ns >= budget->period_end_ns)
        *budget = (ReloadBudget){sample->time_ns + RELOAD_PERIOD_NS, 0, budget->asked};
    budget->asked++;
    return lot_of(sample) * MAX(budget->asked, budget->asked_before) >> 32 < RELOADS_PER_PERIOD;
}

/* Memory may have changed since the sample, so the address must still hold what was loaded. */
static bool find_by_loading_again(const AccessSearch *search, const Path *path, uint64_t *address)
{
    RegisterReplay replay = replay_of(search, path);
    replay.memory = &search->finder->reader;
    return may_reload(&search->finder->reloads, search->sample) &&
           register_replay_address(&replay, path->access, address) &&
           register_replay_confirms_load(&replay, path->access, *address);
}

static FoundAccess awaited_access(const AccessSearch *search, const Path *path)
{
    const X86Instruction *instruction = &path->steps[path->access];
    if (instruction->string_bytes)
        return string_access(search, instruction, true);
    RegisterReplay replay = replay_of(search, path);
    uint64_t address;
    if (!instruction->memory.vector_index &&
        (register_replay_address(&replay, path->access, &address) ||
         find_next_execution(search, path, &address) ||
         find_by_loading_again(search, path, &address)))
        return access_at(search, instruction, address);
    return array_access(search, &replay, path->access);
}

static FoundAccess loop_access(const AccessSearch *search, const Path *loop)
{
    if (loop->access >= 0)
        return awaited_access(search, loop);
    uint64_t address;
    return find_next_execution(search, loop, &address)
               ? access_at(search, &loop->ahead[loop->ahead_count - 1], address)
               : (FoundAccess){0};
}

/* The path by which the thread came, or NULL where that cannot be told. A loop's head is reached
 * from its end far more often than from above. */
static const Path *find_path(const AccessSearch *search, const AccessPlan *plan)
{
    const Path *found[2] = {NULL, NULL};
    int counts[2] = {0, 0};
    for (const Path *path = plan->paths; path < plan->paths + plan->path_count; path++) {
        RegisterReplay replay = replay_of(search, path);
        if (register_replay_is_possible(&replay)) {
            found[path->loops] = path;
            counts[path->loops]++;
        }
    }
    bool loops = counts[true] > 0;
    return counts[loops] == 1 ? found[loops] : NULL;
}

/* The processor sets the resume flag when it stops within an instruction, as for a page fault. */
static bool is_under_way(const AccessSearch *search, const X86Instruction *instruction)
{
    if (instruction->repeated)
        return search->registers[REGISTER_CX] != 0;
    return instruction->operation && search->registers[REGISTER_FLAGS] & FLAG_RESUME;
}

static FoundAccess find_access(const AccessSearch *search, const AccessPlan *plan)
{
    if (is_under_way(search, &plan->at_ip)) {
        FoundAccess access = upcoming_access(search, &plan->at_ip);
        /* Any interrupt can stop a string instruction or a gather, and only a fault the others. */
        if (!plan->at_ip.repeated && !plan->at_ip.memory.vector_index)
            access.flags |= SAMPLE_AFTER_FAULT;
        return access;
    }
    const Path *path = find_path(search, plan);
    if (path && path->access >= 0)
        return awaited_access(search, path);
    return loop_access(search, &plan->loop);
}

void access_finder_find(AccessFinder *finder, const uint64_t registers[ACCESS_REGISTER_COUNT],
                        Sample *sample)
{
    const AccessPlan *plan = find_plan(finder, sample, registers[REGISTER_IP]);
    if (!plan)
        return;
    if (plan->follows_pause)
        sample->flags |= SAMPLE_SPINNING;
    FoundAccess access = find_access(&(AccessSearch){finder, registers, sample}, plan);
    if (access.operation == OPERATION_NONE)
        return;
    sample->ip = access.ip;
    sample->address = access.address;
    sample->operation = access.operation;
    sample->flags |= access.flags;
}
