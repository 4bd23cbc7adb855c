#include "collector/agent/placing/pinning.h"

#include <stdlib.h>
#include <string.h>

#include "collector/agent/lock.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/proc_lines.h"
#include "collector/agent/threads.h"

#define MOST_THREADS 4096
#define MOST_TEAMS 32
#define NOT_PINNED UINT32_MAX

typedef struct {
    const void *routine;
    uint32_t size; /* the most members that it has had at once */
} Team;

struct PinnedThread {
    Team *team;
    uint32_t member;
    long tid;      /* 0 until it runs */
    uint32_t part; /* of `cpu_nodes`, or NOT_PINNED */
};

static PlanTableEntry *pin_entry;
static bool is_pinning;
static PlanCpus allowed;
static PlanParts cpu_nodes; /* indexes of the table's nodes, weighted by their allowed CPUs */
static PlanParts home_nodes;

static long owner_pid;
static Team teams[MOST_TEAMS];
static PinnedThread main_thread;
static PinnedThread threads[MOST_THREADS];
static uint32_t threads_used;

static PlanCpus affinity_of(long tid)
{
    PlanCpus cpus = {0};
    SYSTEM(SYS_sched_getaffinity, tid, sizeof cpus, &cpus);
    return cpus;
}

static PlanCpus allowed_on(const PlanNode *node)
{
    PlanCpus cpus;
    for (size_t i = 0; i < COUNT_OF(cpus.words); i++)
        cpus.words[i] = allowed.words[i] & node->cpus.words[i];
    return cpus;
}

static PlanCpus cpus_of_part(uint32_t part)
{
    return part == NOT_PINNED ? allowed : allowed_on(&plan_table->nodes[cpu_nodes.at[part].node]);
}

static void note_outcome(long result)
{
    if (result < 0)
        pin_entry->outcome.refusal = (int32_t)-result;
    else
        pin_entry->outcome.done++;
}

static void keep_to_nodes(const PlanParts *nodes)
{
    PlanCpus cpus = {0};
    for (const PlanNode *node = plan_table->nodes;
         node < plan_table->nodes + plan_table->node_count; node++)
        for (uint32_t part = 0; part < nodes->count; part++)
            for (size_t i = 0; nodes->at[part].node == node->id && i < COUNT_OF(cpus.words); i++)
                cpus.words[i] |= node->cpus.words[i] & allowed.words[i];
    note_outcome(SYSTEM(SYS_sched_setaffinity, 0, sizeof cpus, &cpus));
    allowed = affinity_of(0);
}

static unsigned long number_in_environment(const char *name)
{
    const char *text = getenv(name);
    return text ? parse_number(&text, 10) : 0;
}

static bool has_ranks_beside(void)
{
    return number_in_environment("OMPI_COMM_WORLD_LOCAL_SIZE") > 1 ||
           number_in_environment("MPI_LOCALNRANKS") > 1 ||
           number_in_environment("SLURM_STEP_TASKS_PER_NODE") > 1;
}

static void find_nodes(void)
{
    for (uint32_t node = 0; node < plan_table->node_count; node++) {
        PlanCpus cpus = allowed_on(&plan_table->nodes[node]);
        uint32_t count = 0;
        for (size_t i = 0; i < COUNT_OF(cpus.words); i++)
            for (uint64_t word = cpus.words[i]; word; word &= word - 1)
                count++;
        if (count) {
            cpu_nodes.at[cpu_nodes.count].node = node;
            cpu_nodes.at[cpu_nodes.count++].weight = count;
        }
    }
    unsigned long team = number_in_environment("OMP_NUM_THREADS");
    home_nodes = team > 1 && team <= MOST_THREADS ? plan_parts_of_team(&cpu_nodes, (uint32_t)team)
                                                  : cpu_nodes;
    for (uint32_t i = 0; i < home_nodes.count; i++)
        home_nodes.at[i].node = plan_table->nodes[home_nodes.at[i].node].memory_node;
}

void pinning_start(PlanTableEntry *entry)
{
    pin_entry = entry;
    allowed = affinity_of(0);
    if (entry && entry->parts.count)
        keep_to_nodes(&entry->parts);
    find_nodes();
    main_thread.part = NOT_PINNED;
    is_pinning = entry && cpu_nodes.count > 1;
    /* Ranks that nobody has bound would all put their main threads on the first node. */
    if (is_pinning && cpu_nodes.count == plan_table->node_count && has_ranks_beside()) {
        is_pinning = false;
        entry->outcome.skipped++;
    }
}

const PlanParts *pinning_home_nodes(void)
{
    return &home_nodes;
}

/* The child of a fork starts without teams. */
static bool lock_teams(void)
{
    long pid = SYSTEM(SYS_getpid);
    if (pid < 0 || !lock_take())
        return false;
    if (owner_pid != pid) {
        main_thread.tid = owner_pid = pid;
        memset(teams, 0, sizeof teams);
        threads_used = 0;
    }
    return true;
}

/* Whether the thread may still run on just the CPUs that it was left with. If not, the program or
 * its OpenMP runtime has pinned it, and knows better. */
static bool is_ours(const PinnedThread *thread)
{
    PlanCpus now = affinity_of(thread->tid), given = cpus_of_part(thread->part);
    return memcmp(&now, &given, sizeof now) == 0;
}

static void pin(PinnedThread *thread, uint32_t part)
{
    if (part == thread->part || !is_ours(thread))
        return;
    PlanCpus cpus = cpus_of_part(part);
    long result = SYSTEM(SYS_sched_setaffinity, thread->tid, sizeof cpus, &cpus);
    note_outcome(result);
    thread->part = result < 0 ? thread->part : part;
}

static void pin_member(PinnedThread *thread)
{
    pin(thread, plan_part_of_thread(&cpu_nodes, thread->member, thread->team->size));
}

static Team *team_of(const void *routine)
{
    for (Team *team = teams; team < teams + MOST_TEAMS; team++) {
        if (!team->routine)
            *team = (Team){routine, 1};
        if (team->routine == routine)
            return team;
    }
    return NULL;
}

static bool has_ended(const PinnedThread *thread)
{
    return thread->tid < 0 || (thread->tid && threads_has_ended((uint32_t)thread->tid));
}

/* The place of the team's first member that has ended, or else a new one. */
static PinnedThread *take_place(Team *team)
{
    for (PinnedThread *thread = threads; thread < threads + threads_used; thread++)
        if (thread->team == team && has_ended(thread))
            return thread;
    if (threads_used == MOST_THREADS)
        return NULL;
    threads[threads_used] = (PinnedThread){team, team->size++};
    for (PinnedThread *thread = threads; thread < threads + threads_used; thread++)
        if (thread->team == team && thread->tid)
            pin_member(thread);
    return &threads[threads_used++];
}

/* The part that the calling thread has been pinned to, or NOT_PINNED. */
static uint32_t own_part(void)
{
    for (uint32_t part = 0; main_thread.part != NOT_PINNED && part < cpu_nodes.count; part++)
        if (is_ours(&(PinnedThread){.part = part}))
            return part;
    return NOT_PINNED;
}

void pinning_leave_parent(void)
{
    if (!is_pinning)
        return;
    main_thread = (PinnedThread){.part = own_part()};
    pin(&main_thread, NOT_PINNED);
}

static const PinnedThread *find_thread(long tid)
{
    for (const PinnedThread *thread = threads; thread < threads + threads_used; thread++)
        if (thread->tid == tid)
            return thread;
    return tid == main_thread.tid ? &main_thread : NULL;
}

void pinning_conceal(long tid, void *cpus, size_t bytes)
{
    if (!is_pinning || !lock_teams())
        return;
    const PinnedThread *thread = find_thread(tid ? tid : SYSTEM(SYS_gettid));
    if (thread && is_ours(thread))
        memcpy(cpus, &allowed, bytes < sizeof allowed ? bytes : sizeof allowed);
    lock_release();
}

PinnedThread *pinning_reserve(const void *routine)
{
    if (!is_pinning || !lock_teams())
        return NULL;
    pin(&main_thread, 0);
    Team *team = is_ours(&main_thread) ? team_of(routine) : NULL;
    PinnedThread *thread = team ? take_place(team) : NULL;
    /* It inherits its creator's CPUs, unless the program gives it others. */
    if (thread)
        *thread = (PinnedThread){team, thread->member, 0, own_part()};
    lock_release();
    return thread;
}

void pinning_arrive(PinnedThread *thread)
{
    if (!lock_teams())
        return;
    thread->tid = SYSTEM(SYS_gettid);
    pin_member(thread);
    lock_release();
}

void pinning_cancel(PinnedThread *thread)
{
    if (!lock_teams())
        return;
    thread->tid = -1; /* which no thread has, so it counts as ended */
    lock_release();
}
