#include "analysis/replay/catalog.h"

#include <string.h>

#include "proto/message.h"
#include "proto/records.h"

enum {
    MAX_TEXT_BYTES = 16384, /* the rest of a longer name is dropped */
    MAX_STACK_DEPTH = 256,
    MAX_INLINE_DEPTH = 128,
    MAX_TRAIL_STEPS = 64,
    MAX_NOTES = 1000,
    ID_SLACK = 1 << 16,
};

static void free_module(void *data)
{
    CatalogModule *module = data;
    if (!module)
        return;
    range_map_clear(&module->variables[0]);
    range_map_clear(&module->variables[1]);
    g_free(module);
}

static void free_location(void *data)
{
    CatalogLocation *location = data;
    if (location)
        g_free(location->frames.at);
    g_free(location);
}

static void free_stack(void *data)
{
    CatalogStack *stack = data;
    if (stack && stack->trail)
        g_array_unref(stack->trail);
    g_free(stack);
}

void catalog_init(Catalog *catalog, size_t *usage)
{
    *catalog = (Catalog){
        .usage = usage,
        .ranges = range_pool_make(usage),
        .strings = g_string_chunk_new(4096),
        .coverage = NP__COVERAGE__INIT,
        .modules = g_ptr_array_new_with_free_func(free_module),
        .locations = g_ptr_array_new_with_free_func(free_location),
        .stacks = g_ptr_array_new_with_free_func(free_stack),
        .names = g_ptr_array_new(),
        .variables = g_array_new(FALSE, FALSE, sizeof(CatalogVariable)),
        .notes = g_array_new(FALSE, FALSE, sizeof(ModelNote)),
        .structs = struct_catalog_new(usage),
    };
}

const char *catalog_intern(Catalog *catalog, const char *text)
{
    if (!text || !*text)
        return NULL;
    size_t length = strnlen(text, MAX_TEXT_BYTES);
    g_autofree char *cut = length == MAX_TEXT_BYTES ? g_strndup(text, length) : NULL;
    return g_string_chunk_insert_const(catalog->strings, cut ? cut : text);
}

static const char *keep_text(Catalog *catalog, const char *text)
{
    *catalog->usage += text ? strnlen(text, MAX_TEXT_BYTES) : 0;
    return catalog_intern(catalog, text);
}

/* Where a new entry goes. Ids count up from 1, so one far beyond the rest is nonsense, and the
 * first definition of an id stands. */
static void **vacancy(Catalog *catalog, GPtrArray *list, uint32_t id)
{
    if (id == 0 || id > 2 * catalog->entries + ID_SLACK || catalog_get(list, id))
        return NULL;
    if (id >= list->len)
        g_ptr_array_set_size(list, (int)id + 1);
    catalog->entries++;
    *catalog->usage += 128;
    return &list->pdata[id];
}

static void add_module(Catalog *catalog, const Np__Module *given)
{
    void **slot = vacancy(catalog, catalog->modules, given->id);
    if (!slot)
        return;
    CatalogModule *module = *slot = g_new0(CatalogModule, 1);
    size_t id_bytes = MIN(given->build_id.len, 64);
    module->facts = (ModelModule){
        .path = keep_text(catalog, given->path),
        .build_id_bytes = id_bytes,
        .modified_unix_ns = given->modified_unix_ns,
        .is_program = given->is_program,
        .is_system = given->is_system,
        .is_allocator = given->role == NP__ROLE__ALLOCATOR,
        .waits = given->activity == NP__ACTIVITY__WAITING,
    };
    module->is_agent = given->role == NP__ROLE__AGENT;
    if (id_bytes > 0)
        module->facts.build_id = (const uint8_t *)g_string_chunk_insert_len(
            catalog->strings, (const char *)given->build_id.data, (gssize)id_bytes);
    module->variables[0].pool = module->variables[1].pool = &catalog->ranges;
}

static void add_location(Catalog *catalog, const Np__Location *given)
{
    void **slot = vacancy(catalog, catalog->locations, given->id);
    CatalogLocation location = {.module = given->module, .address = given->address};
    if (slot)
        *slot = g_memdup2(&location, sizeof location);
}

static ModelFrame keep_frame(Catalog *catalog, const Np__Frame *frame)
{
    const char *file = keep_text(catalog, frame->file);
    return (ModelFrame){keep_text(catalog, frame->function), file, file ? frame->line : 0,
                        frame->function_line, frame->role};
}

static void add_symbol(Catalog *catalog, const Np__Symbol *symbol)
{
    CatalogLocation *location = catalog_get(catalog->locations, symbol->location);
    if (!location)
        return;
    location->frames.count = MIN(symbol->n_frames, MAX_INLINE_DEPTH);
    location->frames.at = g_renew(ModelFrame, location->frames.at, location->frames.count);
    *catalog->usage += location->frames.count * sizeof(ModelFrame);
    for (size_t i = 0; i < location->frames.count; i++) {
        const Np__Frame *frame = symbol->frames[i];
        location->frames.at[i] = keep_frame(catalog, frame);
        if (location->activity == NP__ACTIVITY__UNSPECIFIED)
            location->activity = frame->activity;
    }
}

static void add_stack(Catalog *catalog, const Np__Stack *given)
{
    void **slot = vacancy(catalog, catalog->stacks, given->id);
    if (!slot)
        return;
    size_t depth = MIN(given->n_locations, MAX_STACK_DEPTH);
    CatalogStack *stack = *slot = g_malloc0(sizeof *stack + depth * sizeof(uint32_t));
    *catalog->usage += depth * sizeof(uint32_t);
    stack->allocator = keep_text(catalog, given->allocator);
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++)
        stack->locations[i] = given->locations[i];
}

static CallSpot call_spot_of(const Np__CallSpot *given)
{
    if (!given)
        return (CallSpot){0};
    return (CallSpot){given->holder,         given->line,         given->loop_line,
                      given->loop_last_line, given->needs_braces, given->is_placed,
                      given->has_page_size};
}

static void add_trail(Catalog *catalog, const Np__Trail *trail)
{
    CatalogStack *stack = catalog_get(catalog->stacks, trail->stack);
    if (stack && !stack->trail)
        stack->trail = g_array_new(FALSE, FALSE, sizeof(CatalogStep));
    for (size_t i = 0; stack && i < trail->n_steps && stack->trail->len < MAX_TRAIL_STEPS; i++) {
        const Np__TrailStep *given = trail->steps[i];
        bool is_known = (unsigned)given->handover <= NP__TRAIL_STEP__HANDOVER__NEW;
        CatalogStep step = {
            given->depth,
            given->frame,
            given->tail_caller ? keep_frame(catalog, given->tail_caller) : (ModelFrame){0},
            {is_known ? given->handover : NP__TRAIL_STEP__HANDOVER__UNKNOWN,
             keep_text(catalog, given->variable), keep_text(catalog, given->member),
             keep_text(catalog, given->statement), call_spot_of(given->call_spot)},
        };
        g_array_append_val(stack->trail, step);
        *catalog->usage += sizeof step;
    }
}

static void add_block_type(Catalog *catalog, const Np__BlockType *given)
{
    CatalogStack *stack = catalog_get(catalog->stacks, given->stack);
    if (stack)
        stack->type = (BlockType){given->struct_type, given->shape};
}

static void add_name(Catalog *catalog, const Np__Name *name)
{
    void **slot = vacancy(catalog, catalog->names, name->id);
    if (slot)
        *slot = (void *)keep_text(catalog, name->text);
}

static void add_variable(Catalog *catalog, const Np__Variable *given)
{
    CatalogModule *module = catalog_get(catalog->modules, given->module);
    const char *file = keep_text(catalog, given->file);
    CatalogVariable variable = {
        .module = given->module,
        .name = keep_text(catalog, given->name),
        .frame = {.file = file, .line = file ? given->line : 0},
        .bytes = given->bytes,
        .struct_type = given->struct_type,
    };
    if (!module || !variable.name)
        return;
    Extent extent = {given->address, given->bytes, catalog->variables->len};
    g_array_append_val(catalog->variables, variable);
    *catalog->usage += sizeof variable;
    range_map_set(&module->variables[given->per_thread != 0],
                  (Range){given->address, range_end(given->address, given->bytes), {extent}});
}

static void add_note(Catalog *catalog, const Np__Note *given)
{
    if (catalog->notes->len >= MAX_NOTES)
        return;
    ModelNote note = {keep_text(catalog, given->code), keep_text(catalog, given->text)};
    if (note.text)
        g_array_append_val(catalog->notes, note);
}

static void *replaced(void *old, const void *given)
{
    if (!given)
        return old;
    if (old)
        message_free(old);
    return message_copy(given);
}

static Np__Coverage__Quality checked_quality(Np__Coverage__Quality quality)
{
    return (unsigned)quality <= NP__COVERAGE__QUALITY__EXACT ? quality
                                                             : NP__COVERAGE__QUALITY__NONE;
}

void catalog_add(Catalog *catalog, const Np__Catalog *part)
{
    catalog->run = replaced(catalog->run, part->run);
    catalog->machine = replaced(catalog->machine, part->machine);
    catalog->sampling = replaced(catalog->sampling, part->sampling);
    catalog->end = replaced(catalog->end, part->end);
    if (part->coverage) {
        catalog->coverage.first_touches = checked_quality(part->coverage->first_touches);
        catalog->coverage.affinity = checked_quality(part->coverage->affinity);
        catalog->coverage.policy = checked_quality(part->coverage->policy);
        catalog->coverage.migrations = checked_quality(part->coverage->migrations);
        catalog->coverage.placement = checked_quality(part->coverage->placement);
    }
    for (size_t i = 0; i < part->n_modules; i++)
        add_module(catalog, part->modules[i]);
    for (size_t i = 0; i < part->n_locations; i++)
        add_location(catalog, part->locations[i]);
    for (size_t i = 0; i < part->n_symbols; i++)
        add_symbol(catalog, part->symbols[i]);
    for (size_t i = 0; i < part->n_stacks; i++)
        add_stack(catalog, part->stacks[i]);
    for (size_t i = 0; i < part->n_trails; i++)
        add_trail(catalog, part->trails[i]);
    for (size_t i = 0; i < part->n_struct_types; i++)
        struct_catalog_add(catalog->structs, part->struct_types[i]);
    for (size_t i = 0; i < part->n_block_types; i++)
        add_block_type(catalog, part->block_types[i]);
    for (size_t i = 0; i < part->n_names; i++)
        add_name(catalog, part->names[i]);
    for (size_t i = 0; i < part->n_variables; i++)
        add_variable(catalog, part->variables[i]);
    for (size_t i = 0; i < part->n_notes; i++) {
        add_note(catalog, part->notes[i]);
        if (g_str_equal(part->notes[i]->code, NOTE_POLLED_PINNING))
            catalog->coverage.affinity = catalog->coverage.policy =
                NP__COVERAGE__QUALITY__APPROXIMATE;
    }
}

void catalog_clear(Catalog *catalog)
{
    g_clear_pointer(&catalog->run, message_free);
    g_clear_pointer(&catalog->machine, message_free);
    g_clear_pointer(&catalog->sampling, message_free);
    g_clear_pointer(&catalog->end, message_free);
    g_ptr_array_unref(catalog->modules);
    g_ptr_array_unref(catalog->locations);
    g_ptr_array_unref(catalog->stacks);
    g_ptr_array_unref(catalog->names);
    g_array_unref(catalog->variables);
    g_array_unref(catalog->notes);
    struct_catalog_free(catalog->structs);
    pool_clear(&catalog->ranges);
    g_string_chunk_free(catalog->strings);
}
