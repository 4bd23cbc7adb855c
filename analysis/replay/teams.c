#include "analysis/replay/teams.h"

#include "analysis/replay/frames.h"

/* A function ties a thread to a team when it has this share of the thread's work. Threads of all
 * kinds call the C library, so a function of the system needs more. */
#define TYING_SHARE 0.05
#define TYING_SYSTEM_SHARE 0.5

/* Shares of the work of the busiest thread. Below the first a thread is idle. The second makes the
 * first thread a member of a team, and a thread with code of its own a worker. */
#define IDLE_SHARE 0.02
#define WORKER_SHARE 0.25

enum { UNNAMED_CODE_SHIFT = 12 };

/* A function in one process, or a whole runtime such as OpenMP's. Those that one thread runs are
 * joined into a set, whose root describes the team. */
typedef struct {
    uint32_t parent;
    bool is_system;
    bool is_runtime;
    GPtrArray *members; /* of TeamMember, without the first thread; NULL for none */
    uint32_t process;
    double most_work;
    double first_thread_work;
    bool has_first_thread; /* it was seen in the team's runtime */
} TeamCode;

typedef struct {
    Preview *preview;
    Table codes;        /* process, module, function -> TeamCode */
    Table uses;         /* thread, code -> a double, its work there */
    uint32_t *teams;    /* by thread: one of its codes plus 1, or 0 for none */
    double *first_work; /* by process: that of its first thread, unless that is in a team */
} TeamSearch;

static PreviewThread *thread_at(const TeamSearch *search, size_t index)
{
    return table_value(&search->preview->threads, index);
}

static PreviewProcess *process_at(const TeamSearch *search, size_t index)
{
    return table_value(&search->preview->processes, index);
}

static TeamCode *code_at(const TeamSearch *search, uint32_t index)
{
    return table_value(&search->codes, index);
}

static uint32_t root_of(const TeamSearch *search, uint32_t code)
{
    while (code_at(search, code)->parent != code) {
        TeamCode *step = code_at(search, code);
        code = step->parent = code_at(search, step->parent)->parent;
    }
    return code;
}

/* Code without a symbol goes by its page. */
static uint32_t function_of(const CatalogLocation *location)
{
    size_t frames = location->frames.count;
    const char *name = frames > 0 ? location->frames.at[frames - 1].function : NULL;
    return name ? g_str_hash(name) : (uint32_t)(location->address >> UNNAMED_CODE_SHIFT);
}

static uint32_t code_index(TeamSearch *search, uint32_t process, uint32_t location_id)
{
    const Catalog *catalog = &search->preview->catalog;
    const CatalogLocation *location = catalog_get(catalog->locations, location_id);
    const CatalogModule *module = location ? catalog_get(catalog->modules, location->module) : NULL;
    bool is_runtime = module && module->facts.waits;
    Key key = {process, location ? location->module : 0,
               location && !is_runtime ? function_of(location) : 0};
    const TeamCode *known = table_find(&search->codes, key);
    if (known)
        return known->parent; /* no sets have been joined yet */
    uint32_t index = (uint32_t)search->codes.count;
    *(TeamCode *)table_add(&search->codes, key) =
        (TeamCode){index, module && module->facts.is_system, is_runtime, .process = process};
    return index;
}

static void sum_by_code(TeamSearch *search)
{
    const Preview *preview = search->preview;
    for (size_t i = 0; i < preview->work.count; i++) {
        const Key *key = table_key(&preview->work, i);
        double work = *(double *)table_value(&preview->work, i);
        PreviewThread *thread = thread_at(search, key->a);
        uint32_t code = code_index(search, thread->process, key->b);
        *(double *)table_get(&search->uses, (Key){key->a, code}) += work;
        if (!location_waits(&preview->catalog, key->b))
            thread->member.work += work;
        PreviewProcess *process = process_at(search, thread->process);
        process->most_thread_work = MAX(process->most_thread_work, thread->member.work);
    }
}

static void join_codes(TeamSearch *search)
{
    for (size_t i = 0; i < search->uses.count; i++) {
        const Key *key = table_key(&search->uses, i);
        PreviewThread *thread = thread_at(search, key->a);
        const TeamCode *code = code_at(search, key->b);
        double least = thread->member.work * (code->is_system ? TYING_SYSTEM_SHARE : TYING_SHARE);
        if (thread->is_first ||
            (!code->is_runtime && *(double *)table_value(&search->uses, i) < least))
            continue;
        thread->member.must_sit |= code->is_runtime;
        if (search->teams[key->a] == 0)
            search->teams[key->a] = key->b + 1;
        code_at(search, root_of(search, key->b))->parent =
            root_of(search, search->teams[key->a] - 1);
    }
}

static void gather_members(TeamSearch *search)
{
    for (size_t i = 0; i < search->preview->threads.count; i++) {
        PreviewThread *thread = thread_at(search, i);
        if (thread->is_first)
            search->first_work[thread->process] = thread->member.work;
        if (search->teams[i] == 0)
            continue;
        TeamCode *team = code_at(search, root_of(search, search->teams[i] - 1));
        if (!team->members)
            team->members = g_ptr_array_new();
        g_ptr_array_add(team->members, &thread->member);
        team->most_work = MAX(team->most_work, thread->member.work);
    }
    for (size_t i = 0; i < search->uses.count; i++) {
        const Key *key = table_key(&search->uses, i);
        if (!thread_at(search, key->a)->is_first)
            continue;
        TeamCode *team = code_at(search, root_of(search, key->b));
        team->first_thread_work += *(double *)table_value(&search->uses, i);
        team->has_first_thread |= code_at(search, key->b)->is_runtime;
    }
}

static void note_team_size(PreviewProcess *process, uint32_t seats, double most_work)
{
    if (most_work >= process->most_thread_work * IDLE_SHARE)
        process->team_size = MAX(process->team_size, seats);
}

static void seat_by_code(TeamSearch *search)
{
    for (uint32_t i = 0; i < search->codes.count; i++) {
        TeamCode *team = code_at(search, i);
        g_autoptr(GPtrArray) members = g_steal_pointer(&team->members);
        bool has_first =
            team->has_first_thread || team->first_thread_work >= team->most_work * WORKER_SHARE;
        if (!members || team->most_work == 0 || members->len + has_first < 2)
            continue;
        note_team_size(process_at(search, team->process), seat_team(members, has_first, IDLE_SHARE),
                       team->most_work);
        if (has_first)
            search->first_work[team->process] = 0;
    }
}

/* Busy threads that each run code of their own, like the stages of a pipeline, are one more team.
 */
static void seat_the_rest(const TeamSearch *search)
{
    const Preview *preview = search->preview;
    g_autofree GPtrArray **rests = g_new0(GPtrArray *, preview->processes.count);
    for (size_t i = 0; i < preview->threads.count; i++) {
        PreviewThread *thread = thread_at(search, i);
        double least = process_at(search, thread->process)->most_thread_work * WORKER_SHARE;
        if (thread->is_first || thread->member.seats > 0 || thread->member.work <= least)
            continue;
        if (!rests[thread->process])
            rests[thread->process] = g_ptr_array_new();
        g_ptr_array_add(rests[thread->process], &thread->member);
    }
    for (size_t i = 0; i < preview->processes.count; i++) {
        g_autoptr(GPtrArray) members = rests[i];
        PreviewProcess *process = process_at(search, i);
        bool has_first = search->first_work[i] > process->most_thread_work * WORKER_SHARE;
        uint32_t seats = members ? seat_team(members, has_first, 0) : 0;
        process->team_size = MAX(MAX(process->team_size, seats), 1);
    }
}

void teams_seat(Preview *preview)
{
    g_autofree uint32_t *teams = g_new0(uint32_t, preview->threads.count);
    g_autofree double *first_work = g_new0(double, preview->processes.count);
    TeamSearch search = {preview, table_make(sizeof(TeamCode), preview->work.usage),
                         table_make(sizeof(double), preview->work.usage), teams, first_work};
    sum_by_code(&search);
    join_codes(&search);
    gather_members(&search);
    seat_by_code(&search);
    seat_the_rest(&search);
    table_clear(&search.codes);
    table_clear(&search.uses);
}
