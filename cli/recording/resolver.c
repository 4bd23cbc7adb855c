#include "cli/recording/resolver.h"

#include <sys/mman.h>

#include <string.h>

#include "base/clock.h"
#include "cli/recording/touch_stacks.h"
#include "symbolize/call_purpose.h"
#include "symbolize/image.h"
#include "symbolize/jit_code.h"
#include "symbolize/module_set.h"
#include "symbolize/symbolizer.h"

/* How long after its end a module can still be asked for, by a straggler. */
#define HISTORY_NS (10 * NS_PER_S)
/* A location's key has the module above the address. */
#define ADDRESS_BITS 44

enum {
    MAX_STACK_DEPTH = 256,
    RECENT_VARIABLES = 4096,
    COPY_SAMPLES = 256,
    LOOK_AHEAD_EVENTS = 256
};

struct Resolver {
    Sequencer *out;
    ModuleSet *modules;
    ImageMap *images;
    Unwinder *unwinder;
    Symbolizer *symbolizer;
    JitCode *jit_code;
    uint32_t location_count;
    GHashTable *locations; /* in files, by key */
    GHashTable *stacks;    /* by the bytes of their locations and allocator */
    GHashTable *names;
    GHashTable *agent_locations; /* a set of ids */
    uint64_t forgot_ns;
    uint64_t recent_variables[RECENT_VARIABLES]; /* keys that need not be asked for again */
};

static void free_bytes(void *bytes)
{
    g_bytes_unref(bytes);
}

Resolver *resolver_new(Sequencer *out, bool live)
{
    Resolver *resolver = g_new0(Resolver, 1);
    resolver->out = out;
    resolver->modules = module_set_new(out, live);
    resolver->images = image_map_new();
    resolver->unwinder = unwinder_new(resolver->images);
    resolver->symbolizer = symbolizer_new();
    resolver->locations = g_hash_table_new(NULL, NULL);
    resolver->agent_locations = g_hash_table_new(NULL, NULL);
    resolver->jit_code = jit_code_new(resolver->modules, out, live);
    resolver->stacks = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, free_bytes, NULL);
    resolver->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return resolver;
}

void resolver_keep_root(Resolver *resolver, uint32_t pid)
{
    module_set_keep_root(resolver->modules, pid);
}

/* Adding the id as well spreads the keys of one address over a table that hashes 32 bits. */
static uint64_t key_of(const Module *module, uint64_t address)
{
    return ((uint64_t)module->id << ADDRESS_BITS) + address + module->id;
}

static uint32_t add_location(Resolver *resolver, const Module *module, uint64_t address)
{
    uint32_t id = ++resolver->location_count;
    Np__Location location = NP__LOCATION__INIT, *locations = &location;
    location.id = id;
    location.module = module->id;
    location.address = address;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_locations = 1;
    catalog.locations = &locations;
    sequencer_add_catalog(resolver->out, &catalog);
    module_set_mark_used(resolver->modules, module);
    if (module_is_agent(module->path))
        g_hash_table_add(resolver->agent_locations, GUINT_TO_POINTER(id));
    if (module->binary)
        symbolizer_want_symbol(resolver->symbolizer, module, id, address);
    return id;
}

bool resolver_is_in_agent(const Resolver *resolver, uint32_t location)
{
    return g_hash_table_contains(resolver->agent_locations, GUINT_TO_POINTER(location));
}

static uint32_t locate_in_file(Resolver *resolver, const Module *module, uint64_t address)
{
    void *key = (void *)key_of(module, address);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(resolver->locations, key));
    if (!id) {
        id = add_location(resolver, module, address);
        g_hash_table_insert(resolver->locations, key, GUINT_TO_POINTER(id));
    }
    return id;
}

uint32_t resolver_locate(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t ip)
{
    if (ip == 0)
        return 0;
    const Image *image = image_map_find(resolver->images, pid, time_ns, ip);
    if (image)
        return locate_in_file(resolver, image->module, ip - image->bias);
    const Module *module;
    uint32_t *id = jit_code_location(resolver->jit_code, pid, time_ns, ip, &module);
    if (!*id)
        *id = add_location(resolver, module, ip);
    return *id;
}

const Module *resolver_add_script(Resolver *resolver, const char *path, ModuleRole role)
{
    return module_set_add_without_binary(resolver->modules, path, role);
}

uint32_t resolver_locate_in_script(Resolver *resolver, const Module *script, uint64_t address,
                                   const Np__Frame *frame)
{
    uint32_t known = resolver->location_count;
    uint32_t id = locate_in_file(resolver, script, address);
    if (id > known)
        sequencer_add_symbol(resolver->out, id, frame);
    return id;
}

static void want_variables(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t address,
                           uint64_t bytes)
{
    const Image *image = image_map_find(resolver->images, pid, time_ns, address);
    /* One page of the C library holds hundreds of variables that nobody looks for. */
    if (!image || !image->module->binary || (bytes > 1 && image->module->role != MODULE_USER))
        return;
    uint64_t key = key_of(image->module, address - image->bias);
    uint64_t *recent = &resolver->recent_variables[key % (RECENT_VARIABLES - 1)];
    if (bytes == 1 && *recent == key)
        return;
    *recent = key;
    symbolizer_want_variables(resolver->symbolizer, image->module, false, address - image->bias,
                              CLAMP(bytes, 1, image->end - address));
}

/* The agent unwinds inside the process, where .debug_frame is not loaded. */
static void note_early_end(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t ip)
{
    const Image *image = image_map_find(resolver->images, pid, time_ns, ip);
    if (!image || !unwinder_newly_needs_debug_frame(resolver->unwinder, image, ip))
        return;
    g_autofree char *text = g_strdup_printf(
        "%s has no .eh_frame, so the callers of its allocating functions are unknown. Build it "
        "with -fasynchronous-unwind-tables, or record with --no-agent.",
        image->module->path);
    sequencer_add_note(resolver->out, "no-unwind-tables", text, 0);
}

static void want_trail(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint32_t stack,
                       const char *allocator, const uint64_t *return_addresses, size_t depth)
{
    StackCall calls[MAX_STACK_DEPTH];
    for (size_t i = 0; i < depth; i++) {
        uint64_t ip = return_addresses[i] - 1;
        const Image *image = image_map_find(resolver->images, pid, time_ns, ip);
        calls[i] = image && image->module->binary ? (StackCall){image->module, ip - image->bias}
                                                  : (StackCall){0};
    }
    symbolizer_want_trail(resolver->symbolizer, stack, allocator, calls, depth);
}

static uint32_t stack_of_addresses(Resolver *resolver, uint32_t pid, uint64_t time_ns,
                                   const char *allocator, const uint64_t *return_addresses,
                                   size_t depth)
{
    uint32_t locations[MAX_STACK_DEPTH];
    size_t count = 0;
    for (size_t i = 0; i < MIN(depth, MAX_STACK_DEPTH) && return_addresses[i] > 1; i++)
        locations[count++] = resolver_locate(resolver, pid, time_ns, return_addresses[i] - 1);
    bool is_new;
    uint32_t id = resolver_stack_of_locations(resolver, allocator, locations, count, &is_new);
    if (is_new && *allocator)
        want_trail(resolver, pid, time_ns, id, allocator, return_addresses, count);
    return id;
}

uint32_t resolver_stack(Resolver *resolver, uint32_t pid, uint64_t time_ns, const char *allocator,
                        const uint64_t *return_addresses, size_t depth)
{
    size_t count = 0;
    while (count < MIN(depth, MAX_STACK_DEPTH) && return_addresses[count] > 1)
        count++;
    if (count > 0)
        note_early_end(resolver, pid, time_ns, return_addresses[count - 1] - 1);
    return stack_of_addresses(resolver, pid, time_ns, allocator, return_addresses, count);
}

uint32_t resolver_stack_of_locations(Resolver *resolver, const char *allocator, uint32_t *locations,
                                     size_t count, bool *is_new)
{
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const uint8_t *)allocator, strlen(allocator) + 1);
    g_byte_array_append(bytes, (const uint8_t *)locations, count * sizeof *locations);
    g_autoptr(GBytes) key = g_byte_array_free_to_bytes(bytes);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(resolver->stacks, key));
    *is_new = !id;
    if (id)
        return id;

    Np__Stack stack = NP__STACK__INIT, *stacks = &stack;
    stack.id = g_hash_table_size(resolver->stacks) + 1;
    stack.n_locations = count;
    stack.locations = locations;
    stack.allocator = (char *)allocator;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_stacks = 1;
    catalog.stacks = &stacks;
    sequencer_add_catalog(resolver->out, &catalog);
    g_hash_table_insert(resolver->stacks, g_steal_pointer(&key), GUINT_TO_POINTER(stack.id));
    return stack.id;
}

uint32_t resolver_name(Resolver *resolver, const char *text)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(resolver->names, text));
    if (id)
        return id;
    Np__Name name = NP__NAME__INIT, *names = &name;
    name.id = g_hash_table_size(resolver->names) + 1;
    name.text = (char *)text;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.n_names = 1;
    catalog.names = &names;
    sequencer_add_catalog(resolver->out, &catalog);
    g_hash_table_insert(resolver->names, g_strdup(text), GUINT_TO_POINTER(name.id));
    return name.id;
}

const Module *resolver_module(Resolver *resolver, uint32_t pid, uint64_t time_ns, uint64_t address)
{
    const Image *image = image_map_find(resolver->images, pid, time_ns, address);
    return image ? image->module : NULL;
}

static void load_module(Resolver *resolver, const Np__Event *event)
{
    if (image_has_moved_code(resolver->images, event))
        return;
    bool is_new;
    const Module *module = module_set_find(resolver->modules, event, &is_new);
    if (is_new && module->binary && module->binary->has_tls && module->role == MODULE_USER)
        symbolizer_want_variables(resolver->symbolizer, module, true, 0, UINT32_MAX);
    Image image;
    if (!module || !image_of(module, event, &image) ||
        !image_map_load(resolver->images, event->pid, &image))
        return;

    Np__ModuleLoad load = NP__MODULE_LOAD__INIT;
    load.module = module->id;
    load.bias = image.bias;
    load.address = image.start;
    load.bytes = image.end - image.start;
    Np__Event loaded = *event;
    loaded.what_case = NP__EVENT__WHAT_MODULE_LOAD;
    loaded.module_load = &load;
    sequencer_add_event(resolver->out, &loaded);
}

static void follow_event(Resolver *resolver, const Np__Event *event)
{
    ImageMap *images = resolver->images;
    switch (event->what_case) {
    case NP__EVENT__WHAT_TASK_START:
        if (event->tid == event->pid && !event->task_start->existed) {
            image_map_fork(images, event->pid, event->time_ns, event->task_start->parent_pid);
            jit_code_restart(resolver->jit_code, event->pid, event->time_ns);
        }
        image_map_start_thread(images, event->pid, event->tid);
        break;
    case NP__EVENT__WHAT_TASK_EXIT:
        image_map_exit_thread(images, event->pid, event->tid, event->time_ns);
        break;
    case NP__EVENT__WHAT_EXEC:
        image_map_exec(images, event->pid, event->time_ns);
        jit_code_restart(resolver->jit_code, event->pid, event->time_ns);
        resolver_keep_root(resolver, event->pid);
        break;
    case NP__EVENT__WHAT_MAPPING:
        if (event->mapping->executable)
            load_module(resolver, event);
        break;
    case NP__EVENT__WHAT_UNMAPPING:
        image_map_unmap(images, event->pid, event->time_ns, event->unmapping->address,
                        event->unmapping->bytes);
        break;
    default:
        break;
    }
}

/* Whether a heap probe goes on to report the very block that this mapping was made for. */
static bool is_reported_again(const Np__Event *event, Np__Event *const *later, size_t count)
{
    for (size_t i = 0; i < MIN(count, LOOK_AHEAD_EVENTS); i++) {
        if (later[i]->tid != event->tid || !is_stack_of_allocation(later[i]))
            continue;
        const Np__SavedStack *mapping = event->saved_stack, *next = later[i]->saved_stack;
        return mapping->call != NP__SAVED_STACK__CALL__MALLOC &&
               next->call == NP__SAVED_STACK__CALL__MALLOC &&
               next->address - mapping->address < mapping->bytes;
    }
    return false;
}

static uint32_t stack_of_frames(Resolver *resolver, const Np__Event *event, const char *allocator,
                                const StackFrame *frames, size_t depth)
{
    uint64_t return_addresses[UNWIND_MAX_FRAMES];
    for (size_t i = 0; i < depth; i++)
        return_addresses[i] = frames[i].return_address;
    return stack_of_addresses(resolver, event->pid, event->time_ns, allocator, return_addresses,
                              depth);
}

static void add_saved_stack(Resolver *resolver, const Np__Event *event, bool reported_again)
{
    const Np__SavedStack *call = event->saved_stack;
    StackFrame frames[UNWIND_MAX_FRAMES];
    size_t depth = unwinder_walk(resolver->unwinder, event, frames);
    CallPurpose purpose = call_purpose_of(call, frames, depth);
    if (!purpose.is_block || call->bytes == 0 || (reported_again && purpose.kind == BLOCK_HEAP))
        return;
    Block block = {
        .time_ns = event->time_ns,
        .address = call->address,
        .bytes = call->bytes,
        .pid = event->pid,
        .tid = event->tid,
        .stack = stack_of_frames(resolver, event, purpose.allocator, frames + purpose.first_frame,
                                 depth - purpose.first_frame),
        .kind = purpose.kind,
        .flags = (call->remembered ? BLOCK_REMEMBERED : 0) |
                 (call->map_flags & MAP_POPULATE ? BLOCK_POPULATED : 0),
    };
    sequencer_add_block(resolver->out, &block);
}

static void add_events(Resolver *resolver, Np__Event *const *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (events[i]->what_case == NP__EVENT__WHAT_SAVED_STACK)
            continue;
        sequencer_add_event(resolver->out, events[i]);
        const Np__Event *origin = image_origin_of_moved_code(events, i);
        if (origin)
            load_module(resolver, origin);
        follow_event(resolver, events[i]);
    }
    /* A remembered stack has the same time as the mappings that it needs. */
    for (size_t i = 0; i < count; i++) {
        if (is_stack_of_allocation(events[i]))
            add_saved_stack(resolver, events[i],
                            is_reported_again(events[i], events + i + 1, count - i - 1));
    }
}

static void add_samples(Resolver *resolver, const Sample *samples, size_t count)
{
    Sample copies[COPY_SAMPLES];
    for (size_t done = 0; done < count;) {
        size_t share = MIN(count - done, COPY_SAMPLES);
        for (Sample *sample = copies; sample < copies + share; sample++) {
            *sample = samples[done++];
            sample->location = resolver_locate(resolver, sample->pid, sample->time_ns, sample->ip);
            if (sample->operation != OPERATION_NONE)
                want_variables(resolver, sample->pid, sample->time_ns, sample->address, 1);
        }
        sequencer_add_samples(resolver->out, copies, share);
    }
}

/* Users want the line that called memset, memcpy or read, not the routine. */
static uint64_t touching_instruction(Resolver *resolver, const Touch *touch)
{
    const Image *image = image_map_find(resolver->images, touch->pid, touch->time_ns, touch->ip);
    uint64_t call = touch->stack_top - 1;
    bool has_caller = touch->stack_top && image &&
                      unwinder_is_in_helper(resolver->unwinder, image, touch->ip) &&
                      image_map_find(resolver->images, touch->pid, touch->time_ns, call);
    return has_caller ? call : touch->ip;
}

static void add_touches(Resolver *resolver, const Batch *batch)
{
    g_autofree const Np__Event **stacks = touch_stacks_match(batch);
    for (size_t i = 0; i < batch->count[RECORD_TOUCH]; i++) {
        Touch touch = batch->touches[i];
        touch.location = resolver_locate(resolver, touch.pid, touch.time_ns,
                                         touching_instruction(resolver, &touch));
        if (stacks[i]) {
            StackFrame frames[UNWIND_MAX_FRAMES];
            size_t depth = unwinder_walk(resolver->unwinder, stacks[i], frames);
            touch.stack = stack_of_frames(resolver, stacks[i], "", frames, depth);
        }
        want_variables(resolver, touch.pid, touch.time_ns, touch.address, touch.bytes);
        sequencer_add_touch(resolver->out, &touch);
    }
}

static bool take_batch(void *context, const Batch *batch, GError **error G_GNUC_UNUSED)
{
    Resolver *resolver = context;
    add_events(resolver, batch->events, batch->count[RECORD_EVENT]);
    for (size_t i = 0; i < batch->count[RECORD_BLOCK]; i++)
        sequencer_add_block(resolver->out, &batch->blocks[i]);
    for (size_t i = 0; i < batch->count[RECORD_PAGE_RUN]; i++)
        sequencer_add_page_run(resolver->out, &batch->page_runs[i]);
    for (size_t i = 0; i < batch->count[RECORD_MARK]; i++)
        sequencer_add_mark(resolver->out, &batch->marks[i]);
    add_touches(resolver, batch);
    add_samples(resolver, batch->samples, batch->count[RECORD_SAMPLE]);
    return true;
}

static bool take_catalog(void *context, const Np__Catalog *catalog, GError **error G_GNUC_UNUSED)
{
    Resolver *resolver = context;
    sequencer_add_catalog(resolver->out, catalog);
    return true;
}

RecordSink resolver_sink(Resolver *resolver)
{
    return (RecordSink){take_catalog, take_batch, resolver};
}

void resolver_forget(Resolver *resolver, uint64_t watermark_ns)
{
    if (watermark_ns < resolver->forgot_ns + HISTORY_NS)
        return;
    image_map_forget(resolver->images, watermark_ns - HISTORY_NS);
    resolver->forgot_ns = watermark_ns;
}

void resolver_collect(Resolver *resolver, bool wait)
{
    jit_code_collect(resolver->jit_code, wait);
    symbolizer_collect(resolver->symbolizer, wait, resolver->out);
}

void resolver_free(Resolver *resolver)
{
    if (!resolver)
        return;
    symbolizer_free(resolver->symbolizer);
    unwinder_free(resolver->unwinder);
    image_map_free(resolver->images);
    module_set_free(resolver->modules);
    g_hash_table_unref(resolver->locations);
    g_hash_table_unref(resolver->agent_locations);
    jit_code_free(resolver->jit_code);
    g_hash_table_unref(resolver->stacks);
    g_hash_table_unref(resolver->names);
    g_free(resolver);
}
