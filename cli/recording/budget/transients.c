/* It works like a compiler's search for dead stores. Going backwards through the window, it keeps
 * the ranges that are about to be freed or overwritten without being used first. */
#include "cli/recording/budget/transients.h"

#include "analysis/replay/range_map.h"
#include "base/page.h"
#include "base/table.h"

/* Sets of addresses in one process. Each pass starts with empty ones. */
enum {
    SET_PAGES,          /* backwards: what first touches there say will not be needed */
    SET_HEAP_BLOCKS,    /* backwards: the same for heap blocks */
    SET_MAPPING_BLOCKS, /* backwards: the same for the program's own mappings */
    SET_AREAS,          /* backwards: the same for the kernel's anonymous areas */
    SET_KNOWN,          /* forwards: the meaning depends on the pass */
    SET_COUNT
};

typedef struct {
    RangeMap sets[SET_COUNT];
} Space;

/* What the first pass finds out about a record. */
typedef struct {
    WindowRecord *partner; /* of a block's beginning its end, and the other way round */
    bool has_new_stack;    /* of a touch: no earlier one in the window has the same stack */
    uint64_t start;        /* of an anonymous mapping, the part that is new */
    uint64_t end;
} Link;

struct Transients {
    size_t usage;
    Pool ranges;
    Table spaces;    /* pid -> Space */
    RangeMap shared; /* where any process has had shared memory, whose pages outlive a mapping */
};

typedef struct {
    Transients *transients;
    uint32_t one_in;
    GRand *random;
    GHashTable *awaited_stacks; /* the locations of kept touches that have no stack */
} Thinning;

Transients *transients_new(void)
{
    Transients *transients = g_new0(Transients, 1);
    transients->ranges = range_pool_make(&transients->usage);
    transients->spaces = table_make(sizeof(Space), &transients->usage);
    transients->shared.pool = &transients->ranges;
    return transients;
}

static void add(RangeMap *set, uint64_t start, uint64_t bytes)
{
    range_map_paint(set, (Range){start, range_end(start, bytes)});
}

static void subtract(RangeMap *set, uint64_t start, uint64_t bytes)
{
    range_map_erase(set, start, range_end(start, bytes));
}

static bool covers(const RangeMap *set, uint64_t start, uint64_t bytes)
{
    uint64_t end = range_end(start, bytes);
    for (const Range *range; start < end && (range = range_map_find(set, start));)
        start = range->end;
    return start >= end;
}

static bool overlaps(const RangeMap *set, uint64_t start, uint64_t bytes)
{
    const Range *range = range_map_next(set, start);
    return range && range->start < range_end(start, bytes);
}

void transients_observe(Transients *transients, const Np__Event *event)
{
    if (event->what_case == NP__EVENT__WHAT_MAPPING && event->mapping->shared)
        add(&transients->shared, event->mapping->address, event->mapping->bytes);
}

/* Valid until the next call. */
static RangeMap *sets_of(Transients *transients, uint32_t pid)
{
    Space *space = table_get(&transients->spaces, (Key){pid});
    for (size_t i = 0; !space->sets[SET_COUNT - 1].pool && i < SET_COUNT; i++)
        space->sets[i].pool = &transients->ranges;
    return space->sets;
}

static void clear_sets(RangeMap *sets)
{
    for (size_t i = 0; i < SET_COUNT; i++)
        range_map_clear(&sets[i]);
}

static void clear_spaces(Transients *transients)
{
    for (size_t i = 0; i < transients->spaces.count; i++)
        clear_sets(((Space *)table_value(&transients->spaces, i))->sets);
    table_clear(&transients->spaces);
}

static bool is_anonymous_mapping(const Np__Event *event)
{
    if (event->what_case != NP__EVENT__WHAT_MAPPING)
        return false;
    const Np__Mapping *mapping = event->mapping;
    return (mapping->kind == NP__MAPPING__KIND__ANONYMOUS ||
            mapping->kind == NP__MAPPING__KIND__HEAP) &&
           !mapping->shared && !mapping->existed && !mapping->hugetlb && !mapping->executable;
}

static bool starts_process(const Np__Event *event)
{
    return event->what_case == NP__EVENT__WHAT_TASK_START && event->tid == event->pid;
}

/* Whether it changes the process's memory in a way that the passes do not follow. */
static bool upsets_memory(const Np__Event *event)
{
    return starts_process(event) || event->what_case == NP__EVENT__WHAT_EXEC ||
           event->what_case == NP__EVENT__WHAT_REMAPPING ||
           event->what_case == NP__EVENT__WHAT_MODULE_LOAD ||
           (event->what_case == NP__EVENT__WHAT_POLICY && event->policy->bytes > 0) ||
           (event->what_case == NP__EVENT__WHAT_MAPPING && !is_anonymous_mapping(event));
}

/* ---- Forwards: pairs up blocks, and finds what each mapping adds. ---- */

/* The kernel reports a new area together with the neighbours that it merged with. */
static void link_mapping(RangeMap *anonymous, const Np__Mapping *mapping, Link *link)
{
    link->start = mapping->address;
    link->end = range_end(mapping->address, mapping->bytes);
    const Range *old = range_map_find(anonymous, link->start);
    if (old)
        link->start = MIN(old->end, link->end);
    if (link->start < link->end && (old = range_map_find(anonymous, link->end - 1)))
        link->end = MAX(old->start, link->start);
    add(anonymous, mapping->address, mapping->bytes);
}

static void link_event(Transients *transients, const Np__Event *event, Link *link)
{
    RangeMap *anonymous = &sets_of(transients, event->pid)[SET_KNOWN];
    if (is_anonymous_mapping(event))
        link_mapping(anonymous, event->mapping, link);
    else if (event->what_case == NP__EVENT__WHAT_UNMAPPING)
        subtract(anonymous, event->unmapping->address, event->unmapping->bytes);
    else if (upsets_memory(event))
        range_map_clear(anonymous);
}

static void link_records(Transients *transients, Window window, Link *links)
{
    Table begun = table_make(sizeof(WindowRecord *), &transients->usage);
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < window.count; i++) {
        WindowRecord *record = &window.at[i];
        if (record->kind == RECORD_TOUCH && record->touch.stack != 0)
            links[i].has_new_stack =
                g_hash_table_add(stacks, GUINT_TO_POINTER(record->touch.stack));
        if (record->kind == RECORD_EVENT)
            link_event(transients, record->event, &links[i]);
        if (record->kind != RECORD_BLOCK)
            continue;
        const Block *block = &record->block;
        WindowRecord **beginning =
            table_get(&begun, (Key){(uint32_t)block->address, (uint32_t)(block->address >> 32),
                                    block->pid, block->kind});
        bool is_end = block->flags & BLOCK_END;
        if (is_end && *beginning) {
            links[i].partner = *beginning;
            links[*beginning - window.at].partner = record;
        }
        *beginning = is_end ? NULL : record;
    }
    table_clear(&begun);
    clear_spaces(transients);
}

/* ---- Backwards: drops what nothing needs. ---- */

static bool survives(const Thinning *thinning, uint32_t *repeats)
{
    if (g_rand_int_range(thinning->random, 0, (int32_t)thinning->one_in) != 0)
        return false;
    *repeats = (uint32_t)MIN((*repeats + UINT64_C(1)) * thinning->one_in - 1, UINT32_MAX);
    return true;
}

/* Something that is kept lies there, so it must be known whose memory that is. */
static void need_owner(RangeMap *sets, uint64_t start, uint64_t bytes)
{
    for (size_t i = SET_HEAP_BLOCKS; i <= SET_AREAS; i++) {
        if (overlaps(&sets[i], start, bytes))
            subtract(&sets[i], start, bytes);
    }
}

static void judge_sample(RangeMap *sets, const Sample *sample)
{
    if (sample->operation == OPERATION_NONE)
        return;
    /* Where only the array is known, all of its pages decide the sample's node. */
    const Range *array = sample->flags & SAMPLE_BASE_ONLY
                             ? range_map_find(&sets[SET_HEAP_BLOCKS], sample->address)
                             : NULL;
    if (array)
        range_map_erase(&sets[SET_PAGES], array->start, array->end);
    else if (overlaps(&sets[SET_PAGES], sample->address, 1))
        subtract(&sets[SET_PAGES], sample->address & ~(BASE_PAGE_BYTES - 1), BASE_PAGE_BYTES);
    need_owner(sets, sample->address, 1);
}

/* A touch with a stack also names the caller for later touches of its instruction. */
static void judge_touch(const Thinning *thinning, RangeMap *sets, WindowRecord *record,
                        const Link *link)
{
    Touch *touch = &record->touch;
    void *location = GUINT_TO_POINTER(touch->location);
    bool names_caller =
        touch->stack != 0 &&
        (g_hash_table_remove(thinning->awaited_stacks, location) || link->has_new_stack);
    record->is_dropped = !names_caller && covers(&sets[SET_PAGES], touch->address, touch->bytes) &&
                         !overlaps(&thinning->transients->shared, touch->address, touch->bytes) &&
                         !survives(thinning, &touch->repeats);
    add(&sets[SET_PAGES], touch->address, touch->bytes);
    if (record->is_dropped)
        return;
    need_owner(sets, touch->address, touch->bytes);
    if (touch->stack == 0)
        g_hash_table_add(thinning->awaited_stacks, location);
}

static void judge_block(const Thinning *thinning, RangeMap *sets, WindowRecord *record,
                        WindowRecord *partner)
{
    Block *block = &record->block;
    bool can_go = block->kind == BLOCK_HEAP || block->kind == BLOCK_MAPPING;
    RangeMap *unneeded = &sets[block->kind == BLOCK_HEAP ? SET_HEAP_BLOCKS : SET_MAPPING_BLOCKS];
    if (block->flags & BLOCK_END) {
        if (partner && can_go)
            add(unneeded, partner->block.address, partner->block.bytes);
        return;
    }
    record->is_dropped = can_go && covers(unneeded, block->address, block->bytes) &&
                         !overlaps(&thinning->transients->shared, block->address, block->bytes) &&
                         !survives(thinning, &block->repeats);
    if (partner)
        partner->is_dropped = record->is_dropped;
    if (!record->is_dropped)
        need_owner(sets, block->address, block->bytes);
}

static void judge_event(Transients *transients, WindowRecord *record, const Link *link)
{
    const Np__Event *event = record->event;
    if (starts_process(event))
        clear_sets(sets_of(transients, event->task_start->parent_pid));
    RangeMap *sets = sets_of(transients, event->pid);
    if (event->what_case == NP__EVENT__WHAT_UNMAPPING) {
        for (size_t i = SET_PAGES; i <= SET_AREAS; i++)
            add(&sets[i], event->unmapping->address, event->unmapping->bytes);
    } else if (is_anonymous_mapping(event)) {
        record->is_dropped = covers(&sets[SET_AREAS], link->start, link->end - link->start);
    } else if (upsets_memory(event)) {
        clear_sets(sets);
    } else if (event->what_case == NP__EVENT__WHAT_TASK_START) {
        need_owner(sets, event->task_start->stack_pointer, 1);
    }
}

static void drop_unneeded(const Thinning *thinning, Window window, const Link *links)
{
    Transients *transients = thinning->transients;
    for (size_t i = window.count; i-- > 0;) {
        WindowRecord *record = &window.at[i];
        if (record->kind == RECORD_SAMPLE)
            judge_sample(sets_of(transients, record->sample.pid), &record->sample);
        else if (record->kind == RECORD_TOUCH)
            judge_touch(thinning, sets_of(transients, record->touch.pid), record, &links[i]);
        else if (record->kind == RECORD_BLOCK)
            judge_block(thinning, sets_of(transients, record->block.pid), record, links[i].partner);
        else if (record->kind == RECORD_EVENT && !record->is_dropped)
            judge_event(transients, record, &links[i]);
    }
    clear_spaces(transients);
}

/* ---- Forwards: drops the unmappings that have nothing left to end. ---- */

static void follow_event(RangeMap *empty, WindowRecord *record)
{
    const Np__Event *event = record->event;
    if (event->what_case == NP__EVENT__WHAT_UNMAPPING) {
        record->is_dropped = covers(empty, event->unmapping->address, event->unmapping->bytes);
        add(empty, event->unmapping->address, event->unmapping->bytes);
    } else if (is_anonymous_mapping(event)) {
        subtract(empty, event->mapping->address, event->mapping->bytes);
    } else if (upsets_memory(event)) {
        range_map_clear(empty);
    }
}

static void drop_idle_unmappings(Transients *transients, Window window)
{
    for (WindowRecord *record = window.at; record < window.at + window.count; record++) {
        if (record->is_dropped)
            continue;
        if (record->kind == RECORD_EVENT)
            follow_event(&sets_of(transients, record->event->pid)[SET_KNOWN], record);
        else if (record->kind == RECORD_TOUCH)
            subtract(&sets_of(transients, record->touch.pid)[SET_KNOWN], record->touch.address,
                     record->touch.bytes);
        else if (record->kind == RECORD_BLOCK)
            subtract(&sets_of(transients, record->block.pid)[SET_KNOWN], record->block.address,
                     record->block.bytes);
        else if (record->kind == RECORD_PAGE_RUN)
            subtract(&sets_of(transients, record->page_run.pid)[SET_KNOWN],
                     record->page_run.address, record->page_run.bytes);
    }
    clear_spaces(transients);
}

void transients_thin(Transients *transients, Window window, uint32_t one_in, GRand *random)
{
    g_autofree Link *links = g_new0(Link, window.count + 1);
    link_records(transients, window, links);
    g_autoptr(GHashTable) awaited_stacks = g_hash_table_new(NULL, NULL);
    drop_unneeded(&(Thinning){transients, one_in, random, awaited_stacks}, window, links);
    drop_idle_unmappings(transients, window);
}

void transients_free(Transients *transients)
{
    if (!transients)
        return;
    range_map_clear(&transients->shared);
    pool_clear(&transients->ranges);
    g_free(transients);
}
